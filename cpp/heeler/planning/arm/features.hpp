// What a sampler knows of an arm: how a step would move its hand, and how much room a few of its
// points would then have. None of it takes a test of an edge, or of a state.
#pragma once

#include "heeler/planning/arm/distances.hpp"

namespace heeler::planning::arm::inline HEELER_ISA {

// From a point of a body to the nearest obstacle, up to `most`.
HEELER_INLINE Floats clearance(const SceneView& scene, int body, Vec3 point, float most) {
  const Envelope envelope(point, splat(most));
  Floats least = splat(most);
  for (int batch = 0; batch < scene.batches; ++batch) {
    for (unsigned close = envelope.meets(scene, body, batch); close; close &= close - 1) {
      const Obstacle& obstacle = scene.obstacle[batch * kBatch + __builtin_ctz(close)];
      const float reach = most + obstacle.radius;
      const Vec3 local = spread(obstacle.place).local(point);
      const Floats square = to_obstacle(obstacle, local, splat(2 * reach * reach));
      least = min(least, sqrt(square) - obstacle.radius);
    }
  }
  return least;
}

// Lengths are in fiftieths of the arm's, so that the features suit the network's compression.
inline void describe(const Checker& checker, const Landmarks& marks, float step, const Row* nodes,
                     const Row* targets, Row* features) {
  const float scale = 50 / marks.length, most = marks.length / 12;
  alignas(64) Row ends[kMaxPointDims];
  for (int first = 0; first < kBatch; first += kLanes) {
    const auto hand_in = [&](const Posture* postures) __attribute__((always_inline)) {
      return postures[marks.hand.body].frame.at(marks.hand.place);
    };
    const Frame from = hand_in(pose(checker, nodes, first));
    take_step(checker.arm.dims, nodes, targets, step, first, ends);
    const Posture* postures = pose(checker, ends, first);
    const Frame to = hand_in(postures);
    const Vec3 shift = (to.origin - from.origin) * scale, place = to.origin * (scale / 5);

    Row* row = features;
    const auto put = [&](Floats value)
                         __attribute__((always_inline)) { store(*row++ + first, value); };
    put(place.z), put(sqrt(place.x * place.x + place.y * place.y));
    put(shift.z), put(dot(shift, from.z)), put(sqrt(squared(shift)));
    put(10 * (3 - dot(from.x, to.x) - dot(from.y, to.y) - dot(from.z, to.z)));
    for (const Spot& spot : marks.spots) {
      const Vec3 point = postures[spot.body].frame.at(spot.point);
      put(clearance(checker.scene, spot.body, point, most) * scale);
    }
  }
}

}  // namespace heeler::planning::arm::inline HEELER_ISA
