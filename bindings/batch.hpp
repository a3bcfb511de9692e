// The arguments that every batch of worlds takes.
#pragma once

#include <map>

#include "arrays.hpp"
#include "heeler/core/batch.hpp"
#include "heeler/core/thread_pool.hpp"

namespace heeler::bindings {

inline void check_threads(int threads) {
  require(threads >= 1 && threads <= kMaxThreads, "the number of threads is out of range");
}

// By the name in Gymnasium's enum.
inline Autoreset autoreset_named(const std::string& name) {
  const std::map<std::string, Autoreset> modes = {{"NEXT_STEP", Autoreset::next_step},
                                                  {"SAME_STEP", Autoreset::same_step},
                                                  {"DISABLED", Autoreset::disabled}};
  return modes.at(name);
}

inline ResetChoice reset_choice(py::ssize_t worlds, const std::optional<Array<bool>>& chosen,
                                const std::optional<Array<bool>>& seeded,
                                const std::optional<Array<std::uint64_t>>& seeds) {
  require(seeded.has_value() == seeds.has_value(), "seeded and seeds go together");
  return {as_bytes(checked(chosen, "reset_mask", {worlds})),
          as_bytes(checked(seeded, "seed", {worlds})), checked(seeds, "seed", {worlds})};
}

}  // namespace heeler::bindings
