// Observations, with one world in each lane.
#pragma once

#include "heeler/core/transpose.hpp"
#include "heeler/herding/kernels.hpp"

namespace heeler::herding::inline HEELER_ISA {

// The observations of up to kLanes worlds.
struct View {
  const float* rows;
  int worlds, num_dogs, num_sheep;

  HEELER_INLINE Vec point(int i) const {
    return load_pairs(rows + 2 * i, worlds, 2 * (num_dogs + num_sheep + 1));
  }
  HEELER_INLINE Vec dog(int d) const { return point(d); }
  HEELER_INLINE Vec sheep(int i) const { return point(num_dogs + i); }
  HEELER_INLINE Vec goal() const { return point(num_dogs + num_sheep); }
};

// The worlds of a batch from `first` on.
inline View view_of(const Observations& batch, std::size_t first) {
  const Observations part = part_of(batch, first, min(first + kLanes, batch.worlds));
  return {part.rows, static_cast<int>(part.worlds), part.num_dogs, part.num_sheep};
}

struct FlockShape {
  Vec centre;
  Vec straggler;  // the sheep furthest from the centre
  Floats radius;  // its distance from there
  Floats spread;  // the mean of those distances
};

inline FlockShape shape_of(const View& view) {
  const float share = 1.f / static_cast<float>(view.num_sheep);
  const Vec first = view.sheep(0);
  Vec sum = {};
  for (int i = 1; i < view.num_sheep; ++i) sum += view.sheep(i) - first;
  FlockShape flock = {first + sum * share, first, Floats{}, Floats{}};
  for (int i = 0; i < view.num_sheep; ++i) {
    const Vec sheep = view.sheep(i);
    const Floats distance = length(sheep - flock.centre);
    flock.straggler = select(distance > flock.radius, sheep, flock.straggler);
    flock.radius = max(distance, flock.radius);
    flock.spread += distance * share;
  }
  return flock;
}

// A mean of the sheep's offsets from `origin`. A sheep's weight falls from 1 at the highest `score`
// to 0 at `width` below that.
template <class Score>
HEELER_INLINE Vec soft_best(const View& view, Vec origin, Floats width, const Score& score) {
  Floats highest = splat(-kInfinity);
  for (int i = 0; i < view.num_sheep; ++i) highest = max(highest, score(view.sheep(i)));

  const Floats slope = 1 / width;
  Vec sum = {};
  Floats total = {};
  for (int i = 0; i < view.num_sheep; ++i) {
    const Vec sheep = view.sheep(i);
    const Floats lead = max(1 - (highest - score(sheep)) * slope, Floats{});
    sum += (sheep - origin) * (lead * lead);
    total += lead * lead;
  }
  return sum * (1 / total);
}

}  // namespace heeler::herding::inline HEELER_ISA
