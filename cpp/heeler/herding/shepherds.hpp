// Runs a scripted shepherd on a batch of observations.
#pragma once

#include <cmath>

#include "heeler/core/isa.hpp"
#include "heeler/core/thread_pool.hpp"
#include "heeler/herding/kernels.hpp"

namespace heeler::herding {

// Fills in the shepherd's `tight_radius`, and writes the batch's actions.
inline void run_shepherd(Shepherd shepherd, const ShepherdBatch& batch, int threads) {
  const double sheep = batch.seen.num_sheep;
  shepherd.tight_radius = static_cast<float>(shepherd.repulsion_radius * std::cbrt(sheep * sheep));
  const Kernels& kernels = current_kernels<Kernels>();
  const Observations& seen = batch.seen;
  const std::size_t cost = std::size_t(seen.num_dogs) * (seen.num_sheep + seen.num_dogs - 1);
  parallel_blocks(seen.worlds, kTile, cost, threads, [&](std::size_t begin, std::size_t end, int) {
    kernels.steer(shepherd, {part_of(seen, begin, end), batch.keys + begin, batch.ages + begin,
                             batch.actions + begin * 2 * seen.num_dogs});
  });
}

}  // namespace heeler::herding
