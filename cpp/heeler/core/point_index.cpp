#include "heeler/core/point_index.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace heeler {
namespace {

int take_last(std::vector<int>& spares) {
  const int last = spares.back();
  spares.pop_back();
  return last;
}

}  // namespace

void PointIndex::file_newest(const float* point) {
  std::vector<int> numbers;
  if (nodes_.empty()) {
    numbers.resize(size_);
    std::iota(numbers.begin(), numbers.end(), 0);
    return build(new_nodes(1), numbers);
  }
  for (int at = 0;;) {
    PointNode& node = nodes_[at];
    const int next = node.children + (point[node.axis] >= node.split);
    const bool rebuild =
        node.children ? node.count > 8 * kLeafPoints && nodes_[next].count > node.count * 0.85
                      : node.count == kLeafPoints;
    if (rebuild) {
      numbers.reserve(node.count + 1);
      dissolve(at, numbers);
      numbers.push_back(size_ - 1);
      return build(at, numbers);
    }
    float *low = box(at), *high = low + dims_;
    for (int axis = 0; axis < dims_; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
    if (!node.children) return put(node.leaf, node.count++, size_ - 1);
    ++node.count;
    at = next;
  }
}

void PointIndex::put(int leaf, int slot, int number) {
  const std::size_t at = static_cast<std::size_t>(leaf) * kLeafPoints + slot;
  numbers_[at] = number;
  for (int axis = 0; axis < dims_; ++axis) leaves_[place(at, axis)] = coordinate(number, axis);
}

void PointIndex::dissolve(int at, std::vector<int>& numbers) {
  const PointNode node = nodes_[at];
  if (node.children) {
    dissolve(node.children, numbers);
    dissolve(node.children + 1, numbers);
    return spare_pairs_.push_back(node.children);
  }
  const int* first = &numbers_[static_cast<std::size_t>(node.leaf) * kLeafPoints];
  numbers.insert(numbers.end(), first, first + node.count);
  spare_leaves_.push_back(node.leaf);
}

void PointIndex::build(int at, std::span<int> numbers) {
  const int count = static_cast<int>(numbers.size());
  float *low = box(at), *high = low + dims_;
  int widest = 0;
  for (int axis = 0; axis < dims_; ++axis) {
    float least = kFarAway, greatest = -kFarAway;
    for (const int number : numbers) {
      least = std::min(least, coordinate(number, axis));
      greatest = std::max(greatest, coordinate(number, axis));
    }
    low[axis] = least, high[axis] = greatest;
    if (greatest - least > high[widest] - low[widest]) widest = axis;
  }
  if (count <= kLeafPoints) {
    nodes_[at] = {count, 0, new_leaf(), 0, 0};
    for (int slot = 0; slot < count; ++slot) put(nodes_[at].leaf, slot, numbers[slot]);
    return;
  }

  // Halving the box needs no sort. The median is for when that would be lopsided.
  float split = (low[widest] + high[widest]) / 2;
  int below = 0;
  for (int& number : numbers) {
    const bool is_below = coordinate(number, widest) < split;
    std::swap(number, numbers[below]);
    below += is_below;
  }
  if (std::min(below, count - below) < count / 4) {
    below = count / 2;
    std::ranges::nth_element(numbers, numbers.begin() + below, {}, [&](int number) {
      return std::pair(coordinate(number, widest), number);
    });
    split = coordinate(numbers[below], widest);
  }
  const int children = spare_pairs_.empty() ? new_nodes(2) : take_last(spare_pairs_);
  nodes_[at] = {count, children, 0, widest, split};
  build(children, numbers.first(below));
  build(children + 1, numbers.subspan(below));
}

int PointIndex::new_nodes(int count) {
  nodes_.resize(nodes_.size() + count);
  boxes_.resize(nodes_.size() * 2 * dims_);
  return static_cast<int>(nodes_.size()) - count;
}

int PointIndex::new_leaf() {
  if (spare_leaves_.empty()) {
    spare_leaves_.push_back(static_cast<int>(numbers_.size() / kLeafPoints));
    numbers_.resize(numbers_.size() + kLeafPoints);
    leaves_.resize(numbers_.size() * dims_);
  }
  const int leaf = take_last(spare_leaves_);
  const std::size_t floats = static_cast<std::size_t>(kLeafPoints) * dims_;
  std::fill_n(&leaves_[leaf * floats], floats, kFarAway);
  return leaf;
}

}  // namespace heeler
