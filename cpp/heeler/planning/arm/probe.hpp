// Collision checks, with a state in each lane.
//
// Along an edge, a state also answers for the motion to its neighbours. A sphere of radius r whose
// centre moves along a chord of length L, and strays from it by d at most, stays within the two
// balls of radius sqrt((r + d)^2 + L^2 / 4) at the chord's ends. A lane is "near" if such a ball
// touches something. Both additions shrink with the square of the spacing, so states a quarter of
// a radian apart clear a motion in the open, and few more are needed close to an obstacle.
#pragma once

#include "heeler/planning/arm/distances.hpp"

namespace heeler::planning::arm::inline HEELER_ISA {

// From each state of a batch to the next.
struct Motion {
  const float* changes;  // [dims]
  const float* rates;    // [bodies]: of their joints
  const float* bends;    // [movers]: the most acceleration of any centre
  const float* slacks;   // [movers]: of a pair, what it adds to a squared sum of radii
  const float* growths;  // [movers]: and the most that this adds to the sum itself
};

// `Rule::spared(hits)` says which lanes still matter after these have collided.
template <bool kMoving, class Rule>
class Probe {
 public:
  HEELER_INLINE Probe(const Checker& checker, const Motion& motion, const Rule& rule,
                      const Witness* witness = nullptr)
      : checker_(checker), motion_(motion), rule_(rule), witness_(witness) {}

  unsigned hits = 0, near = 0;  // each hit is near too

  // The hand comes first, as it is the likeliest to collide.
  HEELER_INLINE void run(const Row* states, unsigned lanes) {
    live_ = lanes;
    for (first_ = 0; first_ < kBatch; first_ += kLanes) {
      if (!live()) continue;
      postures_ = pose<kMoving>(checker_, states, first_, motion_.rates);
      for (int i = checker_.arm.bodies - 1; i >= 0 && live(); --i) check_body(i);
      for (int i = 0; i < checker_.arm.pairs && live(); ++i) check_pair(i, states);
    }
  }

 private:
  HEELER_INLINE unsigned live() const { return live_ >> first_ & ((1 << kLanes) - 1); }

  // `power` is the least squared distance, less the squared radius that goes with it.
  HEELER_INLINE void judge(Floats power, Floats slack, unsigned lanes, int link, int other) {
    if (kMoving) near |= (less_bits(power, slack) & lanes) << first_;
    const unsigned found = (less_bits(power, Floats{}) & lanes) << first_;
    if (!found) return;
    hits |= found;
    if (!kMoving && witness_) return witness_->call(witness_->context, link, other, found);
    live_ &= rule_.spared(hits);
  }

  HEELER_INLINE void check_body(int index) {
    const ArmView& arm = checker_.arm;
    const SceneView& scene = checker_.scene;
    const Body& body = arm.body[index];
    if (body.first == body.end) return;
    Posture& posture = postures_[index];
    const Ball& bound = arm.clusters[body.first].bound;
    const Vec3 offset = posture.frame.along(bound.centre);
    const Vec3 centre = posture.centre = offset + posture.frame.origin;

    const std::uint16_t* reachable = scene.reachable + index * scene.batches;
    int batch = 0;
    while (batch < scene.batches && !reachable[batch]) ++batch;
    if (batch == scene.batches) return;

    Floats slack = {}, growth = {};
    float stray = 0;
    if (kMoving) {
      stray = motion_.bends[index] / 8;
      const Floats chord = sqrt(squared(posture.velocity + cross(posture.spin, offset))) +
                           sqrt(squared(posture.spin)) * body.spread + 4 * stray;
      const float least = arm.least_radius[index];
      slack = chord * chord * 0.25f + (2 * arm.most_radius[index] + stray) * stray;
      growth = sqrt(slack + least * least) - least;
    }

    const Envelope envelope(centre, growth + (bound.radius + checker_.margin));
    for (; batch < scene.batches; ++batch) {
      for (unsigned close = envelope.meets(scene, index, batch); close; close &= close - 1) {
        const int obstacle = batch * kBatch + __builtin_ctz(close);
        with_form(scene.obstacle[obstacle],
                  [&]<Obstacle::Form kForm>() __attribute__((always_inline)) {
                    check_obstacle<kForm>(body, posture, obstacle, slack, stray, growth);
                  });
        if (!live()) return;
      }
    }
  }

  template <Obstacle::Form kForm>
  HEELER_INLINE void check_obstacle(const Body& body, const Posture& posture, int index,
                                    Floats slack, float stray, Floats growth) {
    const ArmView& arm = checker_.arm;
    const Obstacle& obstacle = checker_.scene.obstacle[index];
    const float rim = obstacle.radius + checker_.margin;
    growth += rim;
    const auto touches = [&](Vec3 centre, float radius) __attribute__((always_inline)) {
      const Floats reach = growth + radius, bound = reach * reach;
      return less_bits(to_form<kForm>(obstacle, centre, bound, bound), bound) & live();
    };
    const Frame place = spread(obstacle.place);
    if (!touches(place.local(posture.centre), arm.clusters[body.first].bound.radius)) return;

    const Frame frame = place.local(posture.frame);
    const std::uint8_t* forbidden = checker_.scene.forbidden + std::size_t(index) * arm.links;
    for (int at = body.first + (body.end - body.first > 1); at < body.end;) {
      const Cluster& cluster = arm.clusters[at];
      const bool open = (!cluster.count || forbidden[cluster.link]) &&
                        touches(frame.at(cluster.bound.centre), cluster.bound.radius);
      at = open ? at + 1 : cluster.next;
      if (!open || !cluster.count) continue;
      const float pad = rim + cluster.padding;
      const Floats own_slack = slack + 2 * pad * stray;
      Floats power = splat(kInfinity);
      for (const Ball* s = arm.spheres + cluster.first;
           s < arm.spheres + cluster.first + cluster.count; ++s) {
        const Floats radius = splat(s->radius) + pad, touch = radius * radius;
        const Vec3 centre = frame.at(s->centre);
        power = min(power, to_form<kForm>(obstacle, centre, touch + own_slack, touch) - touch);
      }
      judge(power, own_slack, live(), cluster.link, arm.links + index);
      if (!live()) return;
    }
  }

  HEELER_INLINE void check_pair(int index, const Row* states) {
    const ArmView& arm = checker_.arm;
    const Pair& pair = arm.pair[index];
    const Body &a = arm.body[pair.a], &b = arm.body[pair.b];
    const float growth = (kMoving ? motion_.growths[arm.bodies + index] : 0) + checker_.margin;
    const auto touch = [&](Vec3 apart, float radii) __attribute__((always_inline)) {
      const Floats reach = splat(radii) + growth;
      return less_bits(squared(apart), reach * reach);
    };
    const Ball& whole = arm.clusters[a.first].bound;
    const Floats value = load(states[pair.dim] + first_);
    const float change = kMoving ? __builtin_fabsf(motion_.changes[pair.dim]) : 0;
    const unsigned lanes =
        live() &
        (less_bits(value - change, splat(pair.low)) | less_bits(splat(pair.high), value + change)) &
        touch(postures_[pair.a].centre - postures_[pair.b].centre,
              whole.radius + arm.clusters[b.first].bound.radius);
    if (!lanes) return;

    const Floats slack = splat(kMoving ? motion_.slacks[arm.bodies + index] : 0);
    const Frame frame = postures_[pair.a].frame.local(postures_[pair.b].frame);
    for (int at = b.first + (b.end - b.first > 1); at < b.end;) {
      const Cluster& mine = arm.clusters[at];
      const Vec3 centre = frame.at(mine.bound.centre);
      const auto meets = [&](const Ball& ball) __attribute__((always_inline)) {
        return touch(centre - spread(ball.centre), mine.bound.radius + ball.radius) & lanes &
               live();
      };
      const bool open = meets(whole);
      at = open ? at + 1 : mine.next;
      if (!open || !mine.count) continue;
      const std::uint8_t* checked = arm.checked + std::size_t(mine.link) * arm.links;
      for (int k = a.first + (a.end - a.first > 1); k < a.end;) {
        const Cluster& theirs = arm.clusters[k];
        const bool met = (!theirs.count || checked[theirs.link]) && meets(theirs.bound);
        k = met ? k + 1 : theirs.next;
        if (!met || !theirs.count) continue;
        judge(power_between(frame, mine, theirs), slack, lanes & live(), mine.link, theirs.link);
      }
    }
  }

  // `frame` is that of `mine`, in that of `theirs`.
  HEELER_INLINE Floats power_between(const Frame& frame, const Cluster& mine,
                                     const Cluster& theirs) const {
    const Ball* spheres = checker_.arm.spheres;
    Floats power = splat(kInfinity);
    for (int i = mine.first; i < mine.first + mine.count; ++i) {
      const Vec3 centre = frame.at(spheres[i].centre);
      const Floats radius = splat(spheres[i].radius) + checker_.margin;
      for (int k = theirs.first; k < theirs.first + theirs.count; ++k) {
        const Floats radii = radius + spheres[k].radius;
        power = min(power, squared(centre - spread(spheres[k].centre)) - radii * radii);
      }
    }
    return power;
  }

  const Checker& checker_;
  const Motion motion_;
  const Rule rule_;
  const Witness* witness_;
  Posture* postures_ = nullptr;
  unsigned live_ = 0;
  int first_ = 0;
};

inline unsigned collide(const Checker& checker, const Row* states, unsigned lanes,
                        const Witness* witness) {
  struct Apart {
    unsigned spared(unsigned hits) const { return ~hits; }
  };
  Probe<false, Apart> probe(checker, {}, {}, witness);
  probe.run(states, lanes);
  return probe.hits;
}

inline unsigned screen(const Checker& checker, const Row* nodes, const Row* targets, float step,
                       unsigned lanes) {
  alignas(64) Row ends[kMaxPointDims];
  for (int first = 0; first < kBatch; first += kLanes) {
    take_step(checker.arm.dims, nodes, targets, step, first, ends);
  }
  return collide(checker, ends, lanes, nullptr);
}

}  // namespace heeler::planning::arm::inline HEELER_ISA
