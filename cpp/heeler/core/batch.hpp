// What every batch of worlds has in common: its resets, and its guard against two callers.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "heeler/core/random.hpp"

namespace heeler {

// The key of a seed's first episode, and that of the episode after `key`. An episode derives
// its own streams with counters from 1.
inline std::uint64_t first_key(std::uint64_t seed) { return derive(seed, 0); }
inline std::uint64_t next_key(std::uint64_t key) { return derive(key, 0); }

enum class Autoreset { next_step, same_step, disabled };

// The worlds hold no whole state: there was no reset yet, or a call was interrupted.
struct ResetNeeded : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Each array has an entry for every world, or is null.
struct ResetChoice {
  const std::uint8_t* chosen;  // null for all
  const std::uint8_t* seeded;  // the worlds that take their entry of `seeds`
  const std::uint64_t* seeds;

  bool has(std::size_t world) const { return !chosen || chosen[world]; }
  bool has_seed(std::size_t world) const { return seeded && seeded[world]; }
};

// Written at each call, so kept off the cache lines that the workers read.
class alignas(128) Batch {
 public:
  bool ready() const { return ready_; }

 protected:
  // Sole use of the batch for the length of a call.
  class Turn {
   public:
    explicit Turn(Batch& batch) : busy_(batch.busy_) {
      if (busy_.exchange(true)) {
        throw std::runtime_error("this environment is in use by another thread");
      }
    }
    ~Turn() { busy_ = false; }

   private:
    std::atomic<bool>& busy_;
  };

  void require_ready() const {
    if (ready_) return;
    throw ResetNeeded("call reset() on all worlds first: they are new, or a call was interrupted");
  }

  static void check_indices(std::span<const std::int64_t> worlds, std::size_t size) {
    for (const std::int64_t world : worlds) {
      if (world >= 0 && static_cast<std::size_t>(world) < size) continue;
      throw std::invalid_argument("there is no world " + std::to_string(world) + " among " +
                                  std::to_string(size));
    }
  }

  // Whether all worlds will be whole once these are overwritten.
  void check_overwrite(std::span<const std::int64_t> worlds, std::size_t size) const {
    check_indices(worlds, size);
    if (ready_) return;
    std::vector<bool> given(size);
    for (const std::int64_t world : worlds) given[world] = true;
    if (std::ranges::count(given, false)) require_ready();
  }

  bool ready_ = false;

 private:
  std::atomic<bool> busy_{false};
  [[maybe_unused]] char padding_[126];  // or a derived class's members would move in
};

}  // namespace heeler
