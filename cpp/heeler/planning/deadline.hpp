// Ends a search at its time limit, or on Ctrl-C.
#pragma once

#include <chrono>

#include "heeler/core/thread_pool.hpp"
#include "heeler/planning/request.hpp"

namespace heeler::planning {

// Thrown to end a search without a path.
struct GiveUp {
  Outcome outcome;
};

class Deadline {
 public:
  // The clock is read once in `period` ticks.
  Deadline(double limit, int period) : limit_(limit), period_(period), left_(period) {}

  double seconds() const { return std::chrono::duration<double>(Clock::now() - begun_).count(); }

  void tick(int ticks = 1) {
    if ((left_ -= ticks) > 0) return;
    left_ = period_;
    check_interrupt();
    if (seconds() > limit_) throw GiveUp{Outcome::time_limit};
  }

  // From now on, only Ctrl-C counts.
  void lift() { limit_ = __builtin_huge_val(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point begun_ = Clock::now();
  double limit_;
  int period_, left_;
};

}  // namespace heeler::planning
