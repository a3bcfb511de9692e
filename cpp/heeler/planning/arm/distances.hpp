// Squared distances from a point in each lane to each form of obstacle, in the obstacle's frame.
#pragma once

#include "heeler/planning/arm/frames.hpp"

namespace heeler::planning::arm::inline HEELER_ISA {

HEELER_INLINE Floats beyond(Floats coordinate, float half) {
  return max(abs(coordinate) - half, Floats{});
}

HEELER_INLINE Floats to_bin(const Bin& bin, Vec3 p) {
  const Vec3 low = spread(bin.low), high = spread(bin.high);
  return squared(
      p - Vec3{clamp(p.x, low.x, high.x), clamp(p.y, low.y, high.y), clamp(p.z, low.z, high.z)});
}

HEELER_INLINE Floats to_triangle(const Triangle& triangle, Vec3 point) {
  const Vec3 p = spread(triangle.place).local(point);
  Mask inside = p.y > 0;
  const Floats past = p.x - clamp(p.x, Floats{}, splat(triangle.base));
  Floats nearest = past * past + p.y * p.y;
  for (int side = 0; side < 2; ++side) {
    // Mirrored for the second side, so that each rises from the origin.
    const Floats x = side ? triangle.base - p.x : p.x;
    const float dx = side ? triangle.base - triangle.apex[0] : triangle.apex[0];
    const float dy = triangle.apex[1];
    const Floats t =
        clamp((x * dx + p.y * dy) * triangle.inverse_squares[side], Floats{}, splat(1));
    const Floats u = x - t * dx, v = p.y - t * dy;
    nearest = min(nearest, u * u + v * v);
    inside &= x * dy > p.y * dx;
  }
  return (inside ? Floats{} : nearest) + p.z * p.z;
}

// Looks no further than the squared distance `bound`, and in each lane only until it has found
// something nearer than `enough`. Where it finds nothing, it gives infinity.
template <bool kTriangles>
[[gnu::noinline]] Floats search(const Obstacle& obstacle, Vec3 p, Floats bound, Floats enough) {
  Floats nearest = splat(kInfinity);
  bound *= 1.001f;
  for (int at = 0; at < obstacle.bins;) {
    const Bin& bin = obstacle.bin[at];
    if (!any_less(to_bin(bin, p), bound)) {
      at = bin.next;
      continue;
    }
    ++at;
    if (!bin.count) continue;
    for (int i = bin.first; i < bin.first + bin.count; ++i) {
      nearest = min(nearest, kTriangles ? to_triangle(obstacle.triangles[i], p)
                                        : squared(p - spread(obstacle.points + 3 * i)));
    }
    bound = nearest < enough ? Floats{} : min(bound, nearest);
    if (!any_less(Floats{}, bound)) break;
  }
  return nearest;
}

template <Obstacle::Form kForm>
HEELER_INLINE Floats to_form(const Obstacle& obstacle, Vec3 p, Floats bound, Floats enough) {
  const float* half = obstacle.half;
  if constexpr (kForm == Obstacle::Form::box) {
    return squared({beyond(p.x, half[0]), beyond(p.y, half[1]), beyond(p.z, half[2])});
  } else if constexpr (kForm == Obstacle::Form::cylinder) {
    const Floats out = beyond(sqrt(p.x * p.x + p.y * p.y), half[0]), up = beyond(p.z, half[2]);
    return out * out + up * up;
  } else {
    return search<kForm == Obstacle::Form::triangles>(obstacle, p, bound, enough);
  }
}

// Calls `work.template operator()<form>()`.
template <class Work>
HEELER_INLINE auto with_form(const Obstacle& obstacle, const Work& work) {
  using enum Obstacle::Form;
  if (obstacle.form == box) return work.template operator()<box>();
  if (obstacle.form == cylinder) return work.template operator()<cylinder>();
  if (obstacle.form == points) return work.template operator()<points>();
  return work.template operator()<triangles>();
}

HEELER_INLINE Floats to_obstacle(const Obstacle& obstacle, Vec3 p, Floats bound) {
  return with_form(obstacle, [&]<Obstacle::Form kForm>() __attribute__((always_inline)) {
    return min(to_form<kForm>(obstacle, p, bound, Floats{}), bound);
  });
}

// The box round a ball in each lane. It rules out a batch of obstacles at a time.
struct Envelope {
  Floats low[3], high[3];

  HEELER_INLINE Envelope(Vec3 centre, Floats radius)
      : low{lowest(centre.x - radius), lowest(centre.y - radius), lowest(centre.z - radius)},
        high{highest(centre.x + radius), highest(centre.y + radius), highest(centre.z + radius)} {}

  // A bit for each obstacle of the batch that the body can reach, and whose own box meets this.
  HEELER_INLINE unsigned meets(const SceneView& scene, int body, int batch) const {
    unsigned close = scene.reachable[body * scene.batches + batch];
    const Row* extents = scene.extents + 6 * batch;
    for (int axis = 0; axis < 3; ++axis) {
      unsigned overlap = 0;
      for (int i = 0; i < kBatch; i += kLanes) {
        const unsigned above = less_bits(load(extents[axis] + i), high[axis]);
        overlap |= (above & less_bits(low[axis], load(extents[3 + axis] + i))) << i;
      }
      close &= overlap;
    }
    return close;
  }
};

inline void measure(const Obstacle& obstacle, const Row* points, Row& squares) {
  for (int first = 0; first < kBatch; first += kLanes) {
    const Vec3 p = {load(points[0] + first), load(points[1] + first), load(points[2] + first)};
    store(squares + first, to_obstacle(obstacle, p, splat(kInfinity)));
  }
}

}  // namespace heeler::planning::arm::inline HEELER_ISA
