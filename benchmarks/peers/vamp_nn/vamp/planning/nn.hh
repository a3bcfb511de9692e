// Stands in for VAMP's one header that needs the nigh library, which its release does not hold.
// Its trees are so small here that looking at every node in SIMD costs it nothing.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vamp/vector.hh>
#include <vamp/vector/eigen.hh>
#include <vector>

namespace vamp::planning {

template <std::size_t kDims>
struct NNFloatArray {
  float* v;
};

template <std::size_t kDims>
struct NNNode {
  std::size_t index;
  NNFloatArray<kDims> array;

  FloatVector<kDims> as_vector() const { return FloatVector<kDims>(array.v); }
};

template <std::size_t kDims>
class NN {
 public:
  // VAMP makes its trees before it starts its clock.
  NN() { nodes_.reserve(4096), blocks_.reserve(4096 / kLanes); }

  std::size_t size() const { return nodes_.size(); }

  void insert(const NNNode<kDims>& node) {
    if (size() % kLanes == 0) {
      for (Floats& row : blocks_.emplace_back().rows) row = Floats{} + 1e9f;
    }
    for (std::size_t i = 0; i < kDims; ++i)
      blocks_.back().rows[i][size() % kLanes] = node.array.v[i];
    nodes_.push_back(node);
  }

  std::optional<std::pair<NNNode<kDims>, float>> nearest(NNFloatArray<kDims> query) const {
    Floats least = Floats{} + 1e30f;
    Ints which = {};
    for (int block = 0; block < int(blocks_.size()); ++block) {
      Floats sum = {};
      for (std::size_t i = 0; i < kDims; ++i) {
        const Floats gap = blocks_[block].rows[i] - query.v[i];
        sum += gap * gap;
      }
      which = sum < least ? Ints{} + block : which;
      least = sum < least ? sum : least;
    }
    // The lane's number goes below the distance's bits, so that one minimum finds both.
    std::uint64_t best = ~std::uint64_t{0};
    for (int lane = 0; lane < kLanes; ++lane) {
      best = std::min(best, std::uint64_t(Ints(least)[lane]) << 8 | lane);
    }
    const int lane = best & 255;
    return {{nodes_[which[lane] * kLanes + lane], std::sqrt(least[lane])}};
  }

 private:
#ifdef __AVX512F__
  static constexpr int kLanes = 16;
#else
  static constexpr int kLanes = FloatVectorWidth;
#endif
  typedef float Floats __attribute__((vector_size(4 * kLanes)));
  typedef int Ints __attribute__((vector_size(4 * kLanes)));
  struct Block {
    Floats rows[kDims];
  };

  std::vector<NNNode<kDims>> nodes_;
  std::vector<Block> blocks_;
};

}  // namespace vamp::planning
