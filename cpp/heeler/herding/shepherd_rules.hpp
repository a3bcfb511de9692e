// The scripted shepherds, with one world in each lane. docs/herding.md describes them in words.
#pragma once

#include "heeler/core/random.hpp"
#include "heeler/herding/view.hpp"

namespace heeler::herding::inline HEELER_ISA {

// Strömbom's rule: drive the flock if it is tight, and otherwise collect its furthest sheep.
inline Vec strombom(const View& view, const FlockShape& flock, int d, Vec wobble,
                    const Shepherd& shepherd) {
  const float ra = shepherd.repulsion_radius;
  const Vec dog = view.dog(d);
  const float behind = ra * __builtin_sqrtf(static_cast<float>(view.num_sheep));
  const Vec drive = flock.centre + unit(flock.centre - view.goal()) * behind;
  const Vec collect = flock.straggler + unit(flock.straggler - flock.centre) * ra;
  const Vec post = select(flock.radius <= shepherd.tight_radius, drive, collect);

  Floats nearest = splat(kInfinity);
  for (int i = 0; i < view.num_sheep; ++i) nearest = min(nearest, squared(view.sheep(i) - dog));
  return select(nearest < 9 * ra * ra, Vec{}, unit(unit(post - dog) + wobble));
}

// Lengths are in units of the expert's reach: the alarm radius, up to kLongestReach.
constexpr float kLongestReach = 20;

// A constant of the expert, for a dog that works alone and for one in a team. An evolution strategy
// fitted them to the mean time to win, over flocks of 1 to 150 sheep and teams of 2 to 4.
struct Fitted {
  float alone, in_team;
};
constexpr Fitted kGoalPriority = {0.42f, 4.4f}, kNearPriority = {0.82f, 1.5f};
constexpr Fitted kBlend = {1.15f, 3.4f}, kGather = {0.8f, 0}, kStandOff = {0.38f, 0.47f};
constexpr Fitted kOrbit = {0.96f, 1.35f}, kOrbitPerSpread = {0.25f, 0.55f};
constexpr Fitted kOrbitBelowCosine = {0.3f, 0.2f};
constexpr float kOrbitOutwards = 0.6f, kOrbitBlend = 0.2f;
constexpr float kLevel = 1.15f;  // a team's dogs are this near to being level with each other
constexpr float kLanePriority = 0.3f, kFlankPriority = 3.8f, kFrontPriority = 3.9f, kFan = 1.75f;

// A dog's place among those that are level with it, across the line from the goal to the flock.
// A dog that lags or idles is left out, so the others do its work.
struct Role {
  Mask in_team;
  Floats lane;  // from -1 to 1

  HEELER_INLINE Floats operator()(Fitted constant) const {
    return in_team ? splat(constant.in_team) : splat(constant.alone);
  }
};

inline Role role_of(const View& view, int d, Vec centre, Vec axis, float reach) {
  const Vec dog = view.dog(d);
  Floats mates = {}, votes = {};
  for (int other = 0; other < view.num_dogs; ++other) {
    if (other == d) continue;
    const Vec mate = view.dog(other);
    const Floats gap =
        max(abs(dot(axis, mate - dog)), abs(length(mate - centre) - length(dog - centre)));
    const Floats level = gap < kLevel * reach ? splat(1) : Floats{};
    const Floats across = cross(axis, dog - mate);
    mates += level;
    votes += (other < d ? across >= 0 : across > 0) ? level : -level;
  }
  return {mates > 0, votes / max(mates, splat(1))};
}

// Takes up a post behind the sheep that most need it: far from the flock and the goal, and near to
// the dog, which makes it sweep along a large flock's rim. While the post is on the flock's far
// side, it goes round, just out of the sheep's notice.
//
// Alone it goes the shorter way, unless `side` is 1 or -1. That makes it favour one way round, and
// the sheep on that flank, for as long as it is in front of the flock. In a team each dog brings in
// the flank of its own lane, and then they drive the flock fanned out behind it.
inline Vec expert(const View& view, const FlockShape& flock, int d, Vec wobble, Floats side,
                  const Shepherd& shepherd) {
  const float reach = clamp(shepherd.alarm_radius, 1.f, kLongestReach);
  const Vec dog = view.dog(d), goal = view.goal(), outwards = unit(dog - flock.centre);
  const Vec axis = unit(flock.centre - goal), across = perpendicular(axis);
  const Role role = role_of(view, d, flock.centre, axis, reach);
  const Floats in_front = max(-dot(outwards, axis), Floats{});
  const Floats bias = role.lane == 0 ? dot(across, outwards) : role.lane;
  const Floats flank = bias > 0 ? in_front : -in_front;
  const Floats leaning = role.in_team ? -flank : side * in_front;
  const Vec favoured = select(role.in_team,
                              across * (kLanePriority * role.lane + kFlankPriority * flank) -
                                  axis * (kFrontPriority * in_front),
                              perpendicular(outwards) * leaning);

  const Floats goal_priority = role(kGoalPriority), near_priority = role(kNearPriority);
  const Vec target =
      flock.centre + soft_best(view, flock.centre, role(kBlend) * reach, [&](Vec sheep) {
        return length(sheep - flock.centre) + goal_priority * length(sheep - goal) -
               near_priority * length(sheep - dog) + dot(favoured, sheep - flock.centre);
      });
  const Vec behind = unit(target - goal) + (target - flock.centre) * (role(kGather) / reach) +
                     across * (kFan * role.lane);
  const Vec post = target + unit(behind) * (role(kStandOff) * reach);
  const Vec straight = capped((post - dog) * (1 / max(shepherd.dog_speed, 1e-3f)), splat(1));

  // Along the tangent to the orbit from outside it, and spiralling out from inside.
  const Vec to_post = unit(post - flock.centre);
  const Floats orbit = role(kOrbit) * reach + role(kOrbitPerSpread) * flock.spread;
  const Floats distance = length(dog - flock.centre);
  const Floats sine = orbit / max(distance, orbit);
  const Floats radial =
      kOrbitOutwards * max(1 - distance / orbit, Floats{}) - sqrt(1 - sine * sine);
  const Floats along = cross(outwards, to_post) + leaning >= 0 ? sine : -sine;
  const Vec round = unit(perpendicular(outwards) * along + outwards * radial);

  const Floats ahead = (role(kOrbitBelowCosine) - dot(outwards, to_post)) * (1 / kOrbitBlend);
  return capped(straight + (round - straight) * clamp(ahead, Floats{}, splat(1)) + wobble,
                splat(1));
}

inline void steer(const Shepherd& shepherd, const ShepherdBatch& batch) {
  for (std::size_t first = 0; first < batch.seen.worlds; first += kLanes) {
    const View view = view_of(batch.seen, first);
    LaneKeys episode = {};
    Bits ages = {};
    for (int lane = 0; lane < view.worlds; ++lane) {
      episode.low[lane] = static_cast<std::uint32_t>(batch.keys[first + lane]);
      episode.high[lane] = static_cast<std::uint32_t>(batch.keys[first + lane] >> 32);
      ages[lane] = batch.ages[first + lane];
    }

    const FlockShape flock = shape_of(view);
    const LaneKeys step = episode.derive(ages);
    for (int d = 0; d < view.num_dogs; ++d) {
      const Bits counter = Bits{} + static_cast<std::uint32_t>(d);
      const Vec wobble = random_direction(step.draw(counter)) * shepherd.noise;
      const Floats lean = splat(shepherd.noise > 0 ? 1 : 0);
      const Floats side = uniform(episode.draw(~counter)) < 0.5f ? -lean : lean;
      const Vec action = shepherd.is_expert ? expert(view, flock, d, wobble, side, shepherd)
                                            : strombom(view, flock, d, wobble, shepherd);
      store_pairs(batch.actions + 2 * (first * view.num_dogs + d), action, view.worlds,
                  2 * view.num_dogs);
    }
  }
}

}  // namespace heeler::herding::inline HEELER_ISA
