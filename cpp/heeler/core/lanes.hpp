// SIMD vectors of the instruction set that this file is being compiled for.
//
// Only operations that IEEE 754 rounds exactly are offered, and none adds up the values of two
// lanes, so a lane's result is the same on every instruction set. All of it lives in a namespace
// named after the instruction set, which keeps the linker from sharing one copy between them.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "heeler runs on x86-64 and 64-bit Arm"
#endif

#include "heeler/core/kernel_table.hpp"

#define HEELER_INLINE inline __attribute__((always_inline))

namespace heeler::inline HEELER_ISA {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#define HEELER_EACH_LANE(f)                                                                      \
  f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13), f(14), \
      f(15)
#elif defined(__AVX2__)
constexpr int kLanes = 8;
#define HEELER_EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#else
constexpr int kLanes = 4;
#define HEELER_EACH_LANE(f) f(0), f(1), f(2), f(3)
#endif

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * kLanes)));
using Bits = std::uint32_t __attribute__((vector_size(4 * kLanes)));
using Mask = Ints;  // -1 where a comparison holds, otherwise 0

constexpr float kInfinity = __builtin_huge_valf();
constexpr Ints kLaneIndex = {HEELER_EACH_LANE()};

HEELER_INLINE Floats splat(float value) { return value - Floats{}; }
HEELER_INLINE Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }
HEELER_INLINE Ints to_ints(Floats values) { return __builtin_convertvector(values, Ints); }

template <class T>
HEELER_INLINE T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
HEELER_INLINE T max(T a, T b) {
  return a > b ? a : b;
}
template <class T>
HEELER_INLINE T clamp(T value, T low, T high) {
  return min(max(value, low), high);
}
HEELER_INLINE Floats abs(Floats a) { return Floats(Bits(a) & 0x7fffffffu); }

// Unaligned access to one value of any type, whatever the memory was declared as.
template <class T = Floats>
HEELER_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}
template <class T>
HEELER_INLINE void store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// Stores the first `count` lanes only.
HEELER_INLINE void store(float* to, Floats values, int count) {
  if (count == kLanes) return store(to, values);
  for (int lane = 0; lane < count; ++lane) to[lane] = values[lane];
}

// `lane_bits` has bit i set where lane i of the mask is.
#if defined(__AVX512F__)
HEELER_INLINE Floats sqrt(Floats a) { return _mm512_maskz_sqrt_ps(0xffff, a); }
HEELER_INLINE unsigned lane_bits(Mask mask) { return _mm512_movepi32_mask(__m512i(mask)); }
#elif defined(__AVX2__)
HEELER_INLINE Floats sqrt(Floats a) { return _mm256_sqrt_ps(a); }
HEELER_INLINE unsigned lane_bits(Mask mask) { return _mm256_movemask_ps(Floats(mask)); }
#elif defined(__SSE2__)
HEELER_INLINE Floats sqrt(Floats a) { return _mm_sqrt_ps(a); }
HEELER_INLINE unsigned lane_bits(Mask mask) { return _mm_movemask_ps(Floats(mask)); }
#else
HEELER_INLINE Floats sqrt(Floats a) { return vsqrtq_f32(a); }
HEELER_INLINE unsigned lane_bits(Mask mask) { return vaddvq_s32(mask & Ints{1, 2, 4, 8}); }
#endif

HEELER_INLINE bool any(Mask mask) { return lane_bits(mask) != 0; }

// `lane_bits(a < b)`, without the round trip from AVX-512's mask registers to a vector and back.
HEELER_INLINE unsigned less_bits(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#else
  return lane_bits(a < b);
#endif
}
HEELER_INLINE bool any_less(Floats a, Floats b) { return less_bits(a, b) != 0; }

// Lane i of the result is lane `source(i)` of `a` followed by `b`.
#ifdef __clang__
#define HEELER_SHUFFLE(a, b, source) __builtin_shufflevector(a, b, HEELER_EACH_LANE(source))
#else
#define HEELER_SHUFFLE(a, b, source) __builtin_shuffle(a, b, Ints{HEELER_EACH_LANE(source)})
#endif

template <int kDistance>
constexpr int partner(int lane) {
  return lane ^ kDistance;
}

// The least of the lanes, in each of them.
template <int kDistance = kLanes / 2, class T>
HEELER_INLINE T lowest(T values) {
  values = min(values, T(HEELER_SHUFFLE(values, values, partner<kDistance>)));
  if constexpr (kDistance > 1) return lowest<kDistance / 2>(values);
  return values;
}
HEELER_INLINE Floats highest(Floats values) { return -lowest(-values); }
HEELER_INLINE std::int32_t least(Ints values) { return lowest(values)[0]; }

// Whether every value is a number of size `limit` at most.
inline bool all_within(const float* values, std::size_t count, float limit) {
  // Without its sign, a float's bit pattern grows with its size, and a NaN's is largest of all.
  Ints largest = {};
  std::size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) largest = max(largest, Ints(abs(load(values + i))));
  for (; i < count; ++i) largest = max(largest, Ints(abs(splat(values[i]))));
  return !any(largest > Ints(splat(limit)));
}

}  // namespace heeler::inline HEELER_ISA
