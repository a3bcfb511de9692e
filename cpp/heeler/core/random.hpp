// Counter-based random numbers: each is a hash of a key and of counters, so none depends on what
// was drawn before it, or on which thread or lane draws it. The hashes are not cryptographic.
#pragma once

#include "heeler/core/vec.hpp"

namespace heeler::inline HEELER_ISA {

// Output number `counter` of Steele, Lea and Flood's SplitMix64, started from `key`.
HEELER_INLINE std::uint64_t derive(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t z = key + (counter + 1) * 0x9e3779b97f4a7c15u;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
  return z ^ (z >> 31);
}

// The numbers of one key, in order.
struct Stream {
  std::uint64_t key;
  std::uint64_t counter = 0;

  std::uint64_t bits() { return derive(key, counter++); }

  // In [0, 1).
  float uniform() { return static_cast<float>(bits() >> 40) * 0x1p-24f; }
  float uniform(float low, float high) { return low + uniform() * (high - low); }
};

// A whole number below `count`, from 32 random bits.
HEELER_INLINE std::uint32_t below(std::size_t count, std::uint32_t bits) {
  return static_cast<std::uint32_t>(std::uint64_t{bits} * count >> 32);
}

constexpr std::uint32_t kGoldenRatio = 0x9e3779b1u;

// A 64-bit key in each lane. It uses 32-bit arithmetic, which every instruction set has.
struct LaneKeys {
  Bits low, high;

  // The multipliers are those of Wellons's lowbias32 hash.
  HEELER_INLINE Bits draw(Bits counter) const {
    Bits x = low + counter * kGoldenRatio;
    x = (x ^ (x >> 16)) * 0x7feb352du + high;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
  }

  HEELER_INLINE LaneKeys derive(Bits counter) const {
    return {draw(counter), LaneKeys{high, ~low}.draw(counter)};
  }
};

// The same key in each lane.
HEELER_INLINE LaneKeys keys_of(std::uint64_t bits) {
  return {Bits{} + std::uint32_t(bits), Bits{} + std::uint32_t(bits >> 32)};
}

// In [0, 1), from the top 24 bits.
HEELER_INLINE Floats uniform(Bits bits) { return to_floats(Ints(bits >> 8)) * 0x1p-24f; }

// A unit vector at a uniform angle. The bits are stirred first, so that the angle is still uniform
// among the draws for which `uniform` is small.
HEELER_INLINE Vec random_direction(Bits bits) {
  bits *= kGoldenRatio;

  // Thirty bits give an angle within 45 degrees of the x axis, where short Taylor series are exact
  // to rounding. The top two mirror it into the other three quarters.
  const Floats angle = to_floats(Ints(bits << 2)) * (0.785398163f * 0x1p-31f);
  const Floats a2 = angle * angle;
  const Floats sine = angle * (1 + a2 * (-1.f / 6 + a2 * (1.f / 120 + a2 * (-1.f / 5040))));
  const Floats cosine = 1 + a2 * (-0.5f + a2 * (1.f / 24 + a2 * (-1.f / 720 + a2 * (1.f / 40320))));
  const Floats along = Floats(Bits(cosine) ^ (bits & 0x80000000u));
  return select(Ints(bits << 1) < 0, Vec{sine, along}, Vec{along, sine});
}

}  // namespace heeler::inline HEELER_ISA
