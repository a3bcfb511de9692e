// Turns a batch of uniform samples into ways to grow a tree.
//
// A straight line between two states swings the hand round, which in a shelf or a cage nearly
// always hits something. So most lines are bent: they set off with the hand going straight for
// where the sample has it, without turning, and only what freedom is left follows the sample's
// joints. The other lines stay as they are, which keeps the planners complete.
#pragma once

#include "heeler/core/random.hpp"
#include "heeler/planning/arm/jacobian.hpp"

namespace heeler::planning::arm::inline HEELER_ISA {

inline void draw(int dims, const float* low, const float* high, std::uint64_t bits, Row* states) {
  const LaneKeys keys = keys_of(bits);
  for (int dim = 0; dim < dims; ++dim) {
    for (int first = 0; first < kBatch; first += kLanes) {
      const Floats share = uniform(keys.draw(Bits(kLaneIndex + first + dim * kBatch)));
      store(states[dim] + first, share * (high[dim] - low[dim]) + low[dim]);
    }
  }
}

inline void steer(const Checker& checker, const Steering& how, const Row* nodes, Row* targets) {
  // The hand's way counts double, and a radian of its turning as much as a sixth of the arm.
  constexpr float kHaste = 2, kPerRadian = 0.2f, kDamping = 0.01f;
  const ArmView& arm = checker.arm;
  const float per_metre = 1.2f / how.length;
  for (int first = 0; first < kBatch; first += kLanes) {
    const auto place_of = [&](const Posture* postures, int tip) __attribute__((always_inline)) {
      return postures[how.tips[tip].body].frame.at(how.tips[tip].point);
    };
    Vec3 there[kMaxTips];
    const Posture* postures = pose(checker, targets, first);
    for (int tip = 0; tip < how.count; ++tip) there[tip] = place_of(postures, tip);
    Floats changes[kMaxPointDims];
    for (int dim = 0; dim < arm.dims; ++dim) {
      changes[dim] = load(targets[dim] + first) - load(nodes[dim] + first);
    }

    const Mask bent = ((kLaneIndex + first) * 3 & 7) >= 3;  // five in eight
    postures = pose(checker, nodes, first);
    for (int tip = 0; tip < how.count; ++tip) {
      const Vec3 here = place_of(postures, tip);
      const Jacobian jacobian(arm, postures, how.tips[tip].body, here, per_metre, kPerRadian);
      Floats twist[kTwist] = {};
      add_twist(twist, (there[tip] - here) * (per_metre * kHaste), Vec3{});
      for (int dim = 0; dim < arm.dims; ++dim) {
        for (int i = 0; i < kTwist; ++i) twist[i] -= jacobian.columns[dim][i] * changes[dim];
      }
      for (Floats& each : twist) each = bent ? each : Floats{};
      jacobian.solve(twist, splat(kDamping), changes);
    }

    Floats square = splat(kTiny);
    for (int dim = 0; dim < arm.dims; ++dim) square += changes[dim] * changes[dim];
    const Floats share = min(load(how.furthest + first) / sqrt(square), splat(1));
    for (int dim = 0; dim < arm.dims; ++dim) {
      const Floats end = load(nodes[dim] + first) + changes[dim] * share;
      store(targets[dim] + first, clamp(end, splat(how.low[dim]), splat(how.high[dim])));
    }
  }
}

}  // namespace heeler::planning::arm::inline HEELER_ISA
