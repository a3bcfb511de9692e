// Kernels that search a `PointIndex`. `kDims` is the number of coordinates, or 0 for any number.
#pragma once

#include "heeler/core/lanes.hpp"
#include "heeler/core/point_view.hpp"

namespace heeler::inline HEELER_ISA {

template <int kDims>
struct PointSearch {
  const PointView& index;
  const float* query;

  HEELER_INLINE int dims() const { return kDims ? kDims : index.dims; }

  // From the query to the points in the slots from `first` on.
  HEELER_INLINE Floats squared(const float* points, unsigned first) const {
    const float* at = points + first / kPointBlock * kPointBlock * dims() + first % kPointBlock;
    Floats gap = load(at) - query[0], sum = gap * gap;
    for (int axis = 1; axis < dims(); ++axis) {
      gap = load(at + axis * kPointBlock) - query[axis];
      sum += gap * gap;
    }
    return sum;
  }

  HEELER_INLINE float squared_to_box(int node) const {
    const float *low = index.boxes + std::size_t(node) * 2 * dims(), *high = low + dims();
    float sum = 0;
    for (int axis = 0; axis < dims(); ++axis) {
      const float gap = query[axis] - clamp(query[axis], low[axis], high[axis]);
      sum += gap * gap;
    }
    return sum;
  }

  // The slot's number takes the place of a squared distance's last ten bits, so one minimum finds
  // both. Distances within 0.01% of each other count as equal.
  HEELER_INLINE Neighbour closest(const float* points, int count) const {
    Ints best = Ints(splat(kInfinity)), slots = kLaneIndex;
    for (int first = 0; first < count; first += kLanes, slots += kLanes) {
      best = min(best, (Ints(squared(points, first)) & -kFlatPoints) | slots);
    }
    const int packed = least(best);
    return {packed & (kFlatPoints - 1), __builtin_bit_cast(float, packed & -kFlatPoints)};
  }

  // Calls `visit(points, count, numbers)` on each leaf that is nearer than `bound`, near ones
  // first. A visit may lower the bound.
  template <class Visit>
  HEELER_INLINE void each_leaf(const float& bound, const Visit& visit) const {
    Neighbour waiting[128];  // deeper than a tree of 2^31 points gets
    int depth = 0;
    for (Neighbour at = {0, 0};; at = waiting[--depth]) {
      while (at.squared < bound) {
        const PointNode& node = index.nodes[at.number];
        if (!node.children) {
          const std::size_t first = std::size_t(node.leaf) * kLeafPoints;
          visit(index.leaves + first * dims(), node.count, index.numbers + first);
          break;
        }
        const float left = squared_to_box(node.children), right = squared_to_box(node.children + 1);
        waiting[depth++] = {node.children + (left <= right), max(left, right)};
        at = {node.children + (left > right), min(left, right)};
      }
      if (!depth) return;
    }
  }

  HEELER_INLINE Neighbour nearest() const {
    if (index.size <= kFlatPoints) return closest(index.points, index.size);
    Neighbour best = {0, kInfinity};
    each_leaf(best.squared, [&](const float* points, int, const int* numbers) {
      const Neighbour found = closest(points, kLeafPoints);
      if (found.squared < best.squared) best = {numbers[found.number], found.squared};
    });
    return best;
  }

  HEELER_INLINE int within(float bound, Neighbour* found) const {
    int total = 0;
    const auto gather = [&](const float* points, int count, const int* numbers) {
      for (int first = 0; first < count; first += kLanes) {
        const Floats squares = squared(points, first);
        for (unsigned hits = lane_bits(squares < bound); hits; hits &= hits - 1) {
          const int lane = __builtin_ctz(hits), slot = first + lane;
          found[total++] = {numbers ? numbers[slot] : slot, squares[lane]};
        }
      }
    };
    if (index.size <= kFlatPoints) {
      gather(index.points, index.size, nullptr);
    } else {
      each_leaf(bound, gather);
    }
    return total;
  }
};

inline int nearest_point(const PointView& index, const float* query) {
  return index.dims == 2 ? PointSearch<2>{index, query}.nearest().number
                         : PointSearch<0>{index, query}.nearest().number;
}

// The same for each of a block of queries. Among few points, a query in each lane is faster.
template <int kDims>
HEELER_INLINE void nearest_to_block(const PointView& index, const float* queries, int* numbers) {
  const int dims = kDims ? kDims : index.dims;
  if (index.size > kFlatPoints) {
    for (int i = 0; i < kPointBlock; ++i) {
      float query[kDims ? kDims : kMaxPointDims];
      for (int axis = 0; axis < dims; ++axis) query[axis] = queries[axis * kPointBlock + i];
      numbers[i] = PointSearch<kDims>{index, query}.nearest().number;
    }
    return;
  }
  for (int first = 0; first < kPointBlock; first += kLanes) {
    Ints best[2] = {Ints(splat(kInfinity)), Ints(splat(kInfinity))}, slot = {};
    for (unsigned group = 0; group < unsigned(index.size); group += 4) {
      const float* at =
          index.points + group / kPointBlock * kPointBlock * dims + group % kPointBlock;
      for (int i = 0; i < 4; ++i, slot += 1) {
        Floats gap = load(queries + first) - at[i], sum = gap * gap;
        for (int axis = 1; axis < dims; ++axis) {
          gap = load(queries + axis * kPointBlock + first) - at[axis * kPointBlock + i];
          sum += gap * gap;
        }
        best[i % 2] = min(best[i % 2], (Ints(sum) & -kFlatPoints) | slot);
      }
    }
    store(numbers + first, min(best[0], best[1]) & (kFlatPoints - 1));
  }
}

inline void nearest_points(const PointView& index, const float* queries, int* numbers) {
  index.dims == 2 ? nearest_to_block<2>(index, queries, numbers)
                  : nearest_to_block<0>(index, queries, numbers);
}

// Lists the points whose squared distance is below `bound`, and returns their count.
inline int points_within(const PointView& index, const float* query, float bound,
                         Neighbour* found) {
  return index.dims == 2 ? PointSearch<2>{index, query}.within(bound, found)
                         : PointSearch<0>{index, query}.within(bound, found);
}

}  // namespace heeler::inline HEELER_ISA
