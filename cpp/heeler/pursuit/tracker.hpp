// The scripted team. It keeps a cloud of guesses at the evader, from its observations alone.
#pragma once

#include "heeler/pursuit/observation.hpp"

namespace heeler::pursuit {

constexpr int kGuesses = 128;

// Each guess is where the evader could be, and where it could be going.
using Cloud = std::array<Crossing, kGuesses>;

// Brings the cloud up to date, and writes the scout's and the interceptor's move.
void track(const Model& model, const TeamObservation& observation, std::uint64_t key,
           std::uint32_t step, Cloud& cloud, std::int64_t* moves);

}  // namespace heeler::pursuit
