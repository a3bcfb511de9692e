// Sums up a flock of any size in a fixed number of features, for a network that steers one dog.
// They are stored in checkpoints by their meaning, so they must not change. See docs/diffusion.md.
#pragma once

#include "heeler/herding/view.hpp"

namespace heeler::herding::inline HEELER_ISA {

constexpr float kRimDepth = 14, kNearestDepths[kSurveyNearest] = {3, 12, 40};
constexpr float kLinearWithin = 10;  // beyond this, lengths count by their square root

// The other dogs, nearest first, as offsets. Those that do not exist are zero.
inline void nearest_mates(const View& view, int d, Vec (&offsets)[kSurveyMates]) {
  Floats distances[kSurveyMates];
  for (int k = 0; k < kSurveyMates; ++k) offsets[k] = Vec{}, distances[k] = splat(kInfinity);
  for (int other = 0; other < view.num_dogs; ++other) {
    if (other == d) continue;
    Vec offset = view.dog(other) - view.dog(d);
    Floats distance = squared(offset);
    for (int k = 0; k < kSurveyMates; ++k) {
      const Mask nearer = distance < distances[k];
      const Vec loser = select(nearer, offsets[k], offset);
      const Floats further = max(distance, distances[k]);
      offsets[k] = select(nearer, offset, offsets[k]);
      distances[k] = min(distance, distances[k]);
      offset = loser, distance = further;
    }
  }
}

// Along the axis and across it: from 1 if all other dogs lie well that way, to -1 if none does.
inline Vec side_of_pack(const View& view, int d, Vec axis) {
  Vec sum = {};
  for (int other = 0; other < view.num_dogs; ++other) {
    const Vec offset = view.dog(other) - view.dog(d);
    const Floats along = dot(axis, offset), across = cross(axis, offset);
    sum += Vec{along / (abs(along) + kLinearWithin), across / (abs(across) + 1)};
  }
  return sum * (1 / static_cast<float>(view.num_dogs - 1));
}

// Writes [worlds, dogs, kSurveySize]: vectors, and then numbers that a reflection leaves alone.
inline void survey(const Observations& batch, int mates_seen, float* features) {
  constexpr float kHalf = 0.70710678f;
  constexpr float kCosines[kSurveyDirections] = {1, kHalf, 0, -kHalf, -1, -kHalf, 0, kHalf};
  for (std::size_t first = 0; first < batch.worlds; first += kLanes) {
    const View view = view_of(batch, first);
    const FlockShape flock = shape_of(view);
    const Vec from_goal = flock.centre - view.goal();
    const Vec axis = select(squared(from_goal) > kTiny, unit(from_goal), splat(1, 0));
    const auto shrink = [](Floats size) { return 1 / sqrt(1 + size * (1 / kLinearWithin)); };

    Vec rim[kSurveyDirections];
    for (int k = 0; k < kSurveyDirections; ++k) {
      const Vec towards = axis * kCosines[k] + perpendicular(axis) * kCosines[(k + 6) % 8];
      rim[k] = soft_best(view, flock.centre, splat(kRimDepth),
                         [&](Vec sheep) { return dot(sheep - flock.centre, towards); });
    }

    for (int d = 0; d < view.num_dogs; ++d) {
      float* next = features + (first * view.num_dogs + d) * kSurveySize;
      const auto write = [&](Vec pair) {
        store_pairs(next, pair, view.worlds, view.num_dogs * kSurveySize);
        next += 2;
      };
      const auto write_offset = [&](Vec offset) {
        write(Vec{dot(axis, offset), cross(axis, offset)} * shrink(length(offset)));
      };
      const Vec dog = view.dog(d);
      for (const Vec& point : rim) write_offset(point);
      for (const Vec& point : rim) write_offset(point - (dog - flock.centre));
      write_offset(dog - flock.centre);
      for (const float depth : kNearestDepths) {
        write_offset(
            soft_best(view, dog, splat(depth), [&](Vec sheep) { return -length(sheep - dog); }));
      }

      Vec mates[kSurveyMates];
      nearest_mates(view, d, mates);
      const int count = min(view.num_dogs - 1, mates_seen);
      for (int k = 0; k < kSurveyMates; ++k) write_offset(k < count ? mates[k] : Vec{});
      write(count == kSurveyMates ? side_of_pack(view, d, axis) : Vec{});
      const Floats distance = length(from_goal);
      write({distance * shrink(distance), splat(static_cast<float>(count))});
      write({flock.spread * shrink(flock.spread), flock.radius * shrink(flock.radius)});
    }
  }
}

}  // namespace heeler::herding::inline HEELER_ISA
