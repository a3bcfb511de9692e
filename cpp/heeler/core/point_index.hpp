// A growing set of points, kept ready for the neighbour searches of point_search.hpp.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "heeler/core/point_view.hpp"

namespace heeler {

// A k-d tree with a tight box round each node. A lopsided subtree is rebuilt, as in a scapegoat
// tree, so points that arrive in a line cost no more than random ones.
class PointIndex {
 public:
  explicit PointIndex(int dims) : dims_(dims) { points_.reserve(256 * dims); }

  float coordinate(int number, int axis) const { return points_[place(number, axis)]; }

  // Points are numbered from 0.
  void add(const float* point) {
    if (size_ % kPointBlock == 0) points_.resize(points_.size() + kPointBlock * dims_, kFarAway);
    for (int axis = 0; axis < dims_; ++axis) points_[place(size_, axis)] = point[axis];
    if (++size_ > kFlatPoints) file_newest(point);
  }

  PointView view() const {
    return {dims_,         size_,          points_.data(), nodes_.data(),
            boxes_.data(), leaves_.data(), numbers_.data()};
  }

 private:
  std::size_t place(std::size_t number, int axis) const {
    return (number / kPointBlock * dims_ + axis) * kPointBlock + number % kPointBlock;
  }
  float* box(std::size_t node) { return &boxes_[node * 2 * dims_]; }

  void file_newest(const float* point);
  void put(int leaf, int slot, int number);
  void dissolve(int node, std::vector<int>& numbers);
  void build(int node, std::span<int> numbers);
  int new_nodes(int count);
  int new_leaf();

  int dims_, size_ = 0;
  std::vector<float> points_, boxes_, leaves_;
  std::vector<PointNode> nodes_;
  std::vector<int> numbers_, spare_pairs_, spare_leaves_;
};

}  // namespace heeler
