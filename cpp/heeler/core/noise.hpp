// Randomness for policies, which see observations but not the simulator's keys.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "heeler/core/random.hpp"

namespace heeler {

// The key of the episode that opens with this observation. Nothing of earlier episodes is in it.
inline std::uint64_t episode_key(std::uint64_t seed, std::uint64_t world, const float* observation,
                                 std::size_t width) {
  std::uint64_t key = derive(derive(seed, 0), world);
  for (std::size_t i = 0; i < width; ++i) key = derive(key, load<std::uint32_t>(observation + i));
  return key;
}

// Standard normal numbers, by the Box-Muller transform.
inline void fill_normal(std::uint64_t key, std::uint64_t counter, float* to, std::size_t count) {
  Stream stream{derive(key, counter)};
  for (std::size_t i = 0; i < count; i += 2) {
    const float radius = std::sqrt(-2 * std::log(1 - stream.uniform()));
    const float angle = stream.uniform(0, 2 * std::numbers::pi_v<float>);
    to[i] = radius * std::cos(angle);
    if (i + 1 < count) to[i + 1] = radius * std::sin(angle);
  }
}

// An option below `count`, with chances by the softmax of its logit. `sums` is scratch.
inline int draw_softmax(const float* logits, int count, float uniform, float* sums) {
  const float largest = *std::max_element(logits, logits + count);
  float total = 0;
  for (int i = 0; i < count; ++i) sums[i] = total += std::exp(logits[i] - largest);
  return int(
      std::count_if(sums, sums + count - 1, [&](float sum) { return sum <= uniform * total; }));
}

}  // namespace heeler
