// Inverse kinematics by damped least squares, from another first guess in each lane.
#pragma once

#include "heeler/planning/arm/jacobian.hpp"

namespace heeler::planning::arm::inline HEELER_ISA {

HEELER_INLINE Frame compute_frame(const Posture* postures, const Tool& tool) {
  return postures[tool.body].frame.at(tool.place);
}

// Returns `v` minus its projection onto the box with these half extents.
HEELER_INLINE Vec3 subtract_box(Vec3 v, const float* half_extents) {
  const Vec3 high = spread(half_extents);
  return v - Vec3{clamp(v.x, -high.x, high.x), clamp(v.y, -high.y, high.y),
                  clamp(v.z, -high.z, high.z)};
}

HEELER_INLINE Vec3 rotate_to_base(const Frame& frame, Vec3 v) {
  return frame.x * v.x + frame.y * v.y + frame.z * v.z;
}

// Returns the vector from `point` to the nearest point of the region, in the base's frame.
HEELER_INLINE Vec3 compute_position_error(const GoalRegion& region, const Posture* postures,
                                          Vec3 point) {
  const Frame frame = compute_frame(postures, region.position_frame);
  const Vec3 excess = subtract_box(frame.local(point), region.half_extents);
  const Vec3 radial = {excess.x, excess.y, region.is_cylinder ? Floats{} : excess.z};
  const Floats fraction = min(splat(1), region.radius / sqrt(squared(radial) + 1e-20f));
  return rotate_to_base(frame, radial * fraction - excess);
}

inline unsigned reach(const Checker& checker, const Aim& aim, Row* states) {
  constexpr int kSteps = 40;
  const ArmView& arm = checker.arm;
  const GoalRegion* region = aim.region;
  Frame goal = spread(aim.place), axes = {};
  const float per_length = 2 / aim.length, oriented = aim.oriented;
  unsigned arrived = 0;
  for (int first = 0; first < kBatch; first += kLanes) {
    Mask pinned[kMaxPointDims] = {};  // at a limit, which the last step pushed it against
    for (int step = 0;; ++step) {
      const Posture* postures = pose(checker, states, first);
      const Frame tool = compute_frame(postures, aim.tool);
      if (region) {
        axes = compute_frame(postures, region->orientation_frame);
        goal = axes.at(aim.place);
      }
      const Vec3 shift = region ? compute_position_error(*region, postures, tool.origin)
                                : goal.origin - tool.origin;
      Floats chords =  // 8 sin^2 of half the angle
          (squared(goal.x - tool.x) + squared(goal.y - tool.y) + squared(goal.z - tool.z)) *
          oriented;
      // The cross products give the axis times twice the angle's sine. This is twice the half's.
      const Vec3 axis = cross(tool.x, goal.x) + cross(tool.y, goal.y) + cross(tool.z, goal.z);
      Vec3 rotation = axis * sqrt(chords / (2 * squared(axis) + 1e-20f));
      if (region) {
        const Floats measured_chords = 2 * squared(rotation);
        rotation =
            rotate_to_base(axes, subtract_box(axes.turned(rotation), region->rotation_bounds));
        // At half a turn `axis` vanishes, and `chords` must keep the error.
        chords = measured_chords < chords / 2 ? chords : 2 * squared(rotation);
      }
      const Mask there =
          (squared(shift) < aim.distance * aim.distance) & (chords < 2 * aim.angle * aim.angle);
      if (step == kSteps || !any(~there)) {
        arrived |= lane_bits(there) << first;
        break;
      }
      Floats error[kTwist] = {};
      add_twist(error, shift * per_length, rotation);

      Jacobian jacobian(arm, postures, aim.tool.body, tool.origin, per_length, oriented);
      if (region) {
        jacobian.add_chain(arm, postures, region->position_frame.body, tool.origin, -per_length, 0);
        jacobian.add_chain(arm, postures, region->orientation_frame.body, tool.origin, 0,
                           -oriented);
      }
      Floats values[kMaxPointDims];
      for (int dim = 0; dim < arm.dims; ++dim) {
        values[dim] = load(states[dim] + first);
        for (Floats& each : jacobian.columns[dim]) each = pinned[dim] ? Floats{} : each;
      }
      // Damping by the error (Sugihara 2011) keeps far steps short, and near ones exact.
      Floats damping = splat(2e-5f);
      for (const Floats& each : error) damping += 0.1f * each * each;
      jacobian.solve(error, damping, values);
      for (int dim = 0; dim < arm.dims; ++dim) {
        const Floats before = load(states[dim] + first), wanted = values[dim];
        const Floats after = clamp(wanted, splat(aim.low[dim]), splat(aim.high[dim]));
        pinned[dim] = step % 4 == 3 ? Mask{} : pinned[dim] | (after != wanted);
        store(states[dim] + first, there ? before : after);
      }
    }
  }
  return arrived;
}

}  // namespace heeler::planning::arm::inline HEELER_ISA
