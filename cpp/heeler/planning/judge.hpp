// From a batch of samples to the choice among them, with a sample in each lane.
#pragma once

#include "heeler/core/random.hpp"
#include "heeler/planning/kernels.hpp"

namespace heeler::planning::inline HEELER_ISA {

inline void measure(int dims, const Row* parents, const Row* nodes, const Row* targets,
                    const float* aim, Row* features) {
  for (int first = 0; first < kBatch; first += kLanes) {
    Floats reach = {}, left = {}, node_left = {}, last = {};  // squared
    Floats along = {};
    for (int axis = 0; axis < dims; ++axis) {
      const Floats node = load(nodes[axis] + first), target = load(targets[axis] + first);
      const Floats in = node - load(parents[axis] + first);
      last += in * in;
      along += in * (target - node);
      reach += (target - node) * (target - node);
      left += (aim[axis] - target) * (aim[axis] - target);
      node_left += (aim[axis] - node) * (aim[axis] - node);
    }
    const Floats distance = sqrt(reach), remaining = sqrt(left);
    store(features[kDistance] + first, distance);
    store(features[kAlignment] + first, along / sqrt(last * reach + kTiny));
    store(features[kRemaining] + first, remaining);
    store(features[kApproach] + first, (sqrt(node_left) - remaining) / (distance + 1e-6f));
  }
}

// sign(x) * log2(1 + |x|), drawn straight between the powers of two: a float's own bits give that.
HEELER_INLINE Floats compressed(Floats x) {
  const Floats size = to_floats(Ints(abs(x) + 1) - Ints(splat(1))) * 0x1p-23f;
  return Floats(Bits(size) | (Bits(x) & 0x80000000u));
}

// `kCount` outputs at a time, so that their sums do not wait for each other.
template <int kCount>
HEELER_INLINE void weigh(const float* weights, const Floats* in, int inputs, Floats floor,
                         Floats* out) {
  Floats sums[kCount];
  for (int k = 0; k < kCount; ++k) sums[k] = splat(weights[k * (inputs + 1)]);
  for (int i = 0; i < inputs; ++i) {
    for (int k = 0; k < kCount; ++k) sums[k] += in[i] * weights[k * (inputs + 1) + i + 1];
  }
  for (int k = 0; k < kCount; ++k) out[k] = max(sums[k], floor);
}

inline void judge(const NetworkView& network, Row* features, Row& chances) {
  Floats values[2][kMaxWidth];
  for (int first = 0; first < kBatch; first += kLanes) {
    for (int i = 0; i < network.widths[0]; ++i) {
      store(features[i] + first, values[0][i] = compressed(load(features[i] + first)));
    }
    const float* weights = network.weights;
    for (int layer = 0; layer < network.layers; ++layer) {
      const int inputs = network.widths[layer], outputs = network.widths[layer + 1];
      const Floats floor = splat(layer + 1 < network.layers ? 0 : -1e9f);  // ReLU, but for the last
      const Floats* in = values[layer % 2];
      Floats* out = values[1 - layer % 2];
      int o = 0;
      for (; o + 8 <= outputs; o += 8)
        weigh<8>(weights + o * (inputs + 1), in, inputs, floor, out + o);
      for (; o < outputs; ++o) weigh<1>(weights + o * (inputs + 1), in, inputs, floor, out + o);
      weights += outputs * (inputs + 1);
    }
    // An S-shaped curve of exactly rounded operations, so that every CPU takes the same decisions.
    const Floats z = min(values[network.layers % 2][0], splat(1e9f));
    store(chances + first, 0.5f + (kMostChance - kLeastChance) / 2 * z / sqrt(1 + z * z));
  }
}

// In a plane they are uniform. In other spaces the directions are those of a cube's points.
inline void scatter(int dims, std::uint64_t bits, Row* points, Row* shares) {
  const LaneKeys keys = keys_of(bits);
  for (int first = 0; first < kBatch; first += kLanes) {
    const auto draw = [&](int i) { return keys.draw(Bits(kLaneIndex + first + i * kBatch)); };
    for (int i = 0; i < 2; ++i) {
      const Floats share = uniform(draw(dims + 1 + i));
      store(shares[i] + first, share * share);
    }
    const Floats radius = sqrt(uniform(draw(dims))) * 0.999999f;
    if (dims == 2) {
      const Vec point = random_direction(draw(0)) * radius;
      store(points[0] + first, point.x), store(points[1] + first, point.y);
      continue;
    }
    Floats sum = splat(kTiny), cube[kMaxPointDims];
    for (int i = 0; i < dims; ++i) cube[i] = uniform(draw(i)) - 0.5f, sum += cube[i] * cube[i];
    for (int i = 0; i < dims; ++i) store(points[i] + first, cube[i] * (radius / sqrt(sum)));
  }
}

inline unsigned toss(const Row& chances, std::uint64_t bits) {
  const LaneKeys keys = keys_of(bits);
  unsigned heads = 0;
  for (int first = 0; first < kBatch; first += kLanes) {
    const Floats dice = uniform(keys.draw(Bits(kLaneIndex + first)));
    heads |= lane_bits(dice < load(chances + first)) << first;
  }
  return heads;
}

}  // namespace heeler::planning::inline HEELER_ISA
