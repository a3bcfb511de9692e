// The SIMD kernels of planning, and the plain structs that they take.
#pragma once

#include <cstdint>

#include "heeler/core/point_view.hpp"

namespace heeler::planning {

// Samples are drawn and judged this many at a time, on every instruction set.
constexpr int kBatch = kPointBlock;
using Row = float[kBatch];

// Every sampler accepts every sample with a chance in this range, so no planner loses its
// probabilistic completeness.
constexpr float kLeastChance = 0.05f, kMostChance = 0.95f;

// The features that every world has. Its own follow. docs/samplers.md describes each.
enum Feature {
  kDistance,
  kRemaining,
  kApproach,
  kAlignment,
  kFailures,
  kTreeSize,
  kCrowding,
  kTargetCrowding,
  kTargetFailures,
  kStep,
  kCommonFeatures
};

constexpr int kMaxWidth = 256;  // of a layer

struct NetworkView {
  int layers;
  const int* widths;
  const float* weights;
};

// angle'' = drive * torque - drag * angle' - pull * sin(angle)
struct Swing {
  double drive, drag, pull;
  double max_speed;
  int substeps;  // of the coarse integration, in each tick
};

// A torque is held for 1 to kMaxTicks ticks.
constexpr double kTick = 0.1;
constexpr int kMaxTicks = 9;

struct Push {
  int torque, ticks;
};

struct Kernels {
  int (*nearest)(const PointView& index, const float* query);
  void (*nearest_to_each)(const PointView& index, const float* queries, int* numbers);
  int (*within)(const PointView& index, const float* query, float bound, Neighbour* found);
  // Fills in the features that come from the keys of parents, nodes, targets and the aim.
  void (*measure)(int dims, const Row* parents, const Row* nodes, const Row* targets,
                  const float* aim, Row* features);
  // Turns features into the network's inputs, in place, and gives each sample's chance.
  void (*judge)(const NetworkView& network, Row* features, Row& chances);
  // Random points of the unit ball: a row for each coordinate. And two rows of squares of uniform
  // numbers from [0, 1).
  void (*scatter)(int dims, std::uint64_t bits, Row* points, Row* shares);
  // A bit for each sample, set with its chance.
  unsigned (*toss)(const Row& chances, std::uint64_t bits);
  // Which of the torques, held for how long, ends nearest to the target.
  Push (*steer)(const Swing& swing, const float* state, const float* target, const Row& torques);
};

}  // namespace heeler::planning
