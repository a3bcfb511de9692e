// Checks a whole straight motion: a batch of states along it, and then closer ones only where
// those came near to something. probe.hpp says why that misses nothing.
#pragma once

#include "heeler/planning/arm/probe.hpp"

namespace heeler::planning::arm::inline HEELER_ISA {

class Sweep {
 public:
  HEELER_INLINE Sweep(const Checker& checker, const float* from, const float* change, float part)
      : checker_(checker), arm_(checker.arm), from_(from), change_(change), part_(part) {
    // A joint's motion bends a centre's path by itself, and as the joints before it turn.
    float turning[kMaxBodies], sizes[kMaxBodies], bending[kMaxBodies];
    turning[0] = 0;
    for (int i = 1; i < arm_.bodies; ++i) {
      const Body& body = arm_.body[i];
      sizes[i] = __builtin_fabsf(rates_[i] = change[body.dim] * body.gear);
      turning[i] = turning[body.parent] + (body.slides ? 0 : sizes[i]);
      bending[i] = sizes[i] * (turning[body.parent] + turning[i]);
      travel_ += sizes[i] * arm_.longest_lever[i];
    }
    for (int mover = 0; mover < arm_.movers; mover += kLanes) {
      Floats speed = {}, bend = {};
      for (int i = 1; i < arm_.bodies; ++i) {
        const Floats levers = load(arm_.levers + i * arm_.movers + mover);
        speed += levers * sizes[i], bend += levers * bending[i];
      }
      store(speeds_ + mover, speed), store(bends_ + mover, bend);
    }
  }

  // Lowers `limit` if the motion is blocked between these shares of it.
  void check(float begin, float end) {
    const float gap = (end - begin) / kGaps;
    const Prefix prefix = {begin, gap, part_};
    const auto [hits, near] = probe(prefix);
    if (hits) limit = min(limit, prefix.limit(hits));
    if (gap * travel_ < arm_.finest || gap < 1e-7f) return;

    // A gap is clear if neither of its ends is near. A run of the others gets a batch.
    for (unsigned open = (near | near >> 1) & ((1 << kGaps) - 1); open;) {
      const int first = __builtin_ctz(open);
      if (begin + first * gap >= limit) return;
      const int run = __builtin_ctz(~(open >> first));
      const int count = run > 2 * kMostRun ? kMostRun : run > kMostRun ? (run + 1) / 2 : run;
      check(begin + first * gap,
            min(first + count == kGaps ? end : begin + (first + count) * gap, limit));
      open &= ~0u << (first + count);
    }
  }

  float limit = 1;

 private:
  static constexpr int kGaps = kBatch - 1, kMostRun = 5;

  // Only the parts before the first collision matter.
  struct Prefix {
    float begin, gap, part;

    HEELER_INLINE float limit(unsigned hits) const {
      return int((begin + __builtin_ctz(hits) * gap) / part * 0.9999f) * part;
    }
    HEELER_INLINE unsigned spared(unsigned hits) const {
      const float left = limit(hits) - begin;
      return left > 0 ? ((4u << int(left / gap)) - 1) & ~hits : 0;
    }
  };

  struct Verdict {
    unsigned hits, near;
  };

  [[gnu::noinline]] Verdict probe(const Prefix& prefix) {
    const float gap = prefix.gap;
    alignas(64) Row states[kMaxPointDims];
    float changes[kMaxPointDims], rates[kMaxBodies];
    for (int dim = 0; dim < arm_.dims; ++dim) {
      changes[dim] = change_[dim] * gap;
      for (int first = 0; first < kBatch; first += kLanes) {
        const Floats shares = to_floats(kLaneIndex + first) * gap + prefix.begin;
        store(states[dim] + first, shares * change_[dim] + from_[dim]);
      }
    }
    for (int i = 1; i < arm_.bodies; ++i) rates[i] = rates_[i] * gap;

    float *bends = bends_ + arm_.movers, *slacks = bends + arm_.movers;
    float* growths = slacks + arm_.movers;
    for (int mover = 0; mover < arm_.movers; mover += kLanes) {
      const Floats bend = load(bends_ + mover) * (gap * gap), stray = bend * 0.125f;
      const Floats half = load(speeds_ + mover) * (gap / 2),
                   least = load(arm_.least_radius + mover);
      const Floats most = load(arm_.most_radius + mover) + checker_.margin;
      const Floats slack = half * half + (most + most + stray) * stray;
      store(bends + mover, bend), store(slacks + mover, slack);
      store(growths + mover, sqrt(slack + least * least) - least);
    }
    Probe<true, Prefix> probe(checker_, {changes, rates, bends, slacks, growths}, prefix);
    probe.run(states, (1 << kBatch) - 1);
    return {probe.hits, probe.near};
  }

  const Checker& checker_;
  const ArmView& arm_;
  const float *from_, *change_;
  const float part_;
  // Over the whole motion: each joint's rate, and each mover's most speed and acceleration.
  float rates_[kMaxBodies];
  float* const speeds_ = checker_.scratch[kRowsOfBody * arm_.bodies];
  float* const bends_ = speeds_ + arm_.movers;
  float travel_ = 0;
};

inline float sweep(const Checker& checker, const float* from, const float* change, float part) {
  Sweep sweep(checker, from, change, part);
  sweep.check(0, 1);
  return sweep.limit;
}

}  // namespace heeler::planning::arm::inline HEELER_ISA
