// Finds states that bring a link to a pose, and touch nothing.
#pragma once

#include <optional>

#include "heeler/planning/arm/arm_world.hpp"

namespace heeler::planning::arm {

// Returns the frame at `offset` from a link's frame.
Tool make_link_frame(const Arm& arm, int link, const Pose& offset);

struct Wish {
  Tool tool;
  Pose pose;  // with a region, only its rotation is used
  bool oriented;
  double distance, angle;  // that it may be off by
  std::optional<GoalRegion> region;
};

struct Solutions {
  States states;
  std::string fault;  // why there are none
};

// Up to `count` distinct ones, the nearest to `near` first. Joints that do not move the link stay
// as they are there, unless they are in the way.
Solutions inverse_kinematics(const ArmWorld& world, const Wish& wish, const States& near, int count,
                             std::uint64_t seed);

}  // namespace heeler::planning::arm
