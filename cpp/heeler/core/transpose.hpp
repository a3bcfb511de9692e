// Moves values between lanes and the row-major arrays that callers use.
#pragma once

#include "heeler/core/vec.hpp"

namespace heeler::inline HEELER_ISA {

constexpr int zip_low(int lane) { return lane / 2 + lane % 2 * kLanes; }
constexpr int zip_high(int lane) { return zip_low(lane) + kLanes / 2; }
constexpr int evens(int lane) { return 2 * lane; }
constexpr int odds(int lane) { return 2 * lane + 1; }

// Reads `count` x, y pairs that lie `stride` floats apart. Spare lanes repeat the last pair.
HEELER_INLINE Vec load_pairs(const float* from, int count, std::size_t stride = 2) {
  if (count == kLanes && stride == 2) {
    const Floats a = load(from), b = load(from + kLanes);
    return {HEELER_SHUFFLE(a, b, evens), HEELER_SHUFFLE(a, b, odds)};
  }
  if (count == 1) return splat(from[0], from[1]);
  float pairs[2 * kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    __builtin_memcpy(pairs + 2 * lane, from + min(lane, count - 1) * stride, 2 * sizeof(float));
  }
  const Floats a = load(pairs), b = load(pairs + kLanes);
  return {HEELER_SHUFFLE(a, b, evens), HEELER_SHUFFLE(a, b, odds)};
}

HEELER_INLINE void store_pairs(float* to, Vec pairs, int count, std::size_t stride = 2) {
  if (count == kLanes && stride == 2) {
    store(to, HEELER_SHUFFLE(pairs.x, pairs.y, zip_low));
    store(to + kLanes, HEELER_SHUFFLE(pairs.x, pairs.y, zip_high));
    return;
  }
  for (int lane = 0; lane < count; ++lane) {
    to[lane * stride] = pairs.x[lane];
    to[lane * stride + 1] = pairs.y[lane];
  }
}

HEELER_INLINE void transpose(Floats (&square)[kLanes]) {
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    Floats zipped[kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      zipped[2 * i] = HEELER_SHUFFLE(square[i], square[i + kLanes / 2], zip_low);
      zipped[2 * i + 1] = HEELER_SHUFFLE(square[i], square[i + kLanes / 2], zip_high);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) square[i] = zipped[i];
  }
}

// Writes `to[lane][column] = from[column * stride + lane]` for `count` lanes and `width` columns.
// `from` must be readable up to the next whole number of vectors. The rows from `count` up to
// `room` may be overwritten.
inline void store_rows(float* to, const float* from, int stride, int width, int count, int room) {
  // The ragged last block goes first: what it spills into the next row is then written over.
  for (int column = (width - 1) / kLanes * kLanes; column >= 0; column -= kLanes) {
    Floats square[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) square[i] = load(from + (column + i) * stride);
    transpose(square);
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes; ++lane) {
      const int at = lane * width + column;
      if (at + kLanes <= room * width) {
        store(to + at, square[lane]);
      } else if (lane < count) {
        store(to + at, square[lane], width - column);
      }
    }
  }
}

}  // namespace heeler::inline HEELER_ISA
