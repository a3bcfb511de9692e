#include "heeler/core/lanes.hpp"
#include "heeler/learning/recurrent.hpp"

namespace heeler::learning {
namespace {

// As many sums as the registers hold.
constexpr int kVectors = 2, kRows = kLanes == 16 ? 12 : 6;

struct Matrix {
  float* data;
  std::ptrdiff_t stride;

  float* operator[](int row) const { return data + row * stride; }
};

template <int kCount, int kWide, bool kRectify>
HEELER_INLINE void multiply_tile(const Layer& layer, int column, Matrix from, Matrix to) {
  const std::ptrdiff_t panel = std::ptrdiff_t{layer.inputs + 1} * kPanel;
  const float* weights[kWide];
  Floats sums[kCount][kWide];
  for (int v = 0; v < kWide; ++v) {
    const int at = column + v * kLanes;
    weights[v] = layer.weights + at / kPanel * panel + at % kPanel;
    for (int row = 0; row < kCount; ++row) sums[row][v] = load(weights[v] + panel - kPanel);
  }
  for (int i = 0; i < layer.inputs; ++i) {
#pragma GCC unroll 16
    for (int row = 0; row < kCount; ++row) {
#pragma GCC unroll 16
      for (int v = 0; v < kWide; ++v) sums[row][v] += load(weights[v] + i * kPanel) * from[row][i];
    }
  }
  for (int row = 0; row < kCount; ++row) {
    for (int v = 0; v < kWide; ++v) {
      store(to[row] + column + v * kLanes, kRectify ? max(sums[row][v], Floats{}) : sums[row][v]);
    }
  }
}

template <bool kRectify>
void multiply(const Layer& layer, int count, Matrix from, Matrix to) {
  const auto tile = [&]<int kCount, int kWide>(int row, int column) {
    multiply_tile<kCount, kWide, kRectify>(layer, column, {from[row], from.stride},
                                           {to[row], to.stride});
  };
  const int tiled = count - count % kRows;
  for (int column = 0; column < layer.outputs; column += kVectors * kLanes) {
    for (int row = 0; row < tiled; row += kRows)
      tile.template operator()<kRows, kVectors>(row, column);
  }
  // A lone row needs more columns at once, or each addition would wait for the last.
  for (int row = tiled; row < count; ++row) {
    int column = 0;
    for (; column + 8 * kLanes <= layer.outputs; column += 8 * kLanes)
      tile.template operator()<1, 8>(row, column);
    for (; column < layer.outputs; column += kVectors * kLanes)
      tile.template operator()<1, kVectors>(row, column);
  }
}

// Lambert's continued fraction for a half of the argument, doubled. It is within 1e-6.
HEELER_INLINE Floats tanh(Floats x) {
  x = clamp(x, splat(-8.f), splat(8.f)) * 0.5f;
  const Floats x2 = x * x;
  const Floats above = x * (34459425.f + x2 * (4729725.f + x2 * (135135.f + x2 * (990.f + x2))));
  const Floats below =
      34459425.f + x2 * (16216200.f + x2 * (945945.f + x2 * (13860.f + x2 * 45.f)));
  return 2.f * above * below / (above * above + below * below);
}

HEELER_INLINE Floats sigmoid(Floats x) { return 0.5f + 0.5f * tanh(0.5f * x); }

void step(const Network& network, const Rows& rows, float* scratch) {
  const int width = network.encoder.outputs, size = network.gates.outputs / 4;
  // A row of `joined` is the encoded observation and then the hidden state.
  const Matrix joined = {scratch, width + size}, gates = {joined[kBlockRows], 4 * size};
  const Matrix mixed = {gates[kBlockRows], network.mixer.outputs};
  const Matrix memory = {rows.memory, rows.memory_stride};

  multiply<true>(network.encoder, rows.count,
                 {const_cast<float*>(rows.observations), network.encoder.inputs}, joined);
  for (int row = 0; row < rows.count; ++row)
    __builtin_memcpy(joined[row] + width, memory[row], 4 * size);
  multiply<false>(network.gates, rows.count, joined, gates);
  for (int row = 0; row < rows.count; ++row) {
    for (int i = 0; i < size; i += kLanes) {
      const auto gate = [&](int which) { return load(gates[row] + which * size + i); };
      const Floats cell =
          sigmoid(gate(1)) * load(memory[row] + size + i) + sigmoid(gate(0)) * tanh(gate(2));
      const Floats hidden = sigmoid(gate(3)) * tanh(cell);
      store(memory[row] + size + i, cell);
      store(memory[row] + i, hidden);
      store(joined[row] + width + i, hidden);
    }
  }
  multiply<true>(network.mixer, rows.count, joined, mixed);
  multiply<false>(network.head, rows.count, mixed, {rows.logits, network.head.outputs});
}

}  // namespace
}  // namespace heeler::learning

namespace heeler {

template <>
const learning::Kernels& compiled_kernels<learning::Kernels, Isa::HEELER_ISA>() {
  static constexpr learning::Kernels kTable = {learning::step};
  return kTable;
}

}  // namespace heeler
