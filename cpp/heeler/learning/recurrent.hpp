// Plays a trained recurrent network a step at a time, without torch.
//
// Each row's sums are added up in one order, so its result is the same in any batch, on any thread
// and on any instruction set. The layers are those of python/heeler/learning/ppo/network.py.
#pragma once

#include <cstddef>

namespace heeler::learning {

// Every layer's outputs are padded with zeros to a multiple of this.
constexpr int kPanel = 32;

// `weights` is [outputs / kPanel, inputs + 1, kPanel], and each panel ends with its biases.
struct Layer {
  const float* weights;
  int inputs, outputs;
};

// The gates are the input, forget, cell and output gates, each `gates.outputs / 4` wide.
struct Network {
  Layer encoder, gates, mixer, head;
};

// Rows that go through the layers together, while the weights are in the cache.
constexpr int kBlockRows = 24;

struct Rows {
  int count;                  // up to kBlockRows
  const float* observations;  // [count, encoder.inputs]
  float* memory;              // the hidden state and then the cell state of each row
  std::ptrdiff_t memory_stride;
  float* logits;  // [count, head.outputs]
};

struct Kernels {
  // `scratch` has `scratch_floats(network)` floats.
  void (*step)(const Network& network, const Rows& rows, float* scratch);
};

constexpr std::size_t scratch_floats(const Network& network) {
  return std::size_t{kBlockRows} *
         (network.gates.inputs + network.gates.outputs + network.mixer.outputs);
}

}  // namespace heeler::learning
