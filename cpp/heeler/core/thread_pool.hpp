// The one thread pool of the process.
#pragma once

#include <algorithm>
#include <cstddef>

namespace heeler {

constexpr int kMaxThreads = 256;

// The CPUs that this process may run on.
int available_threads();

// `check` is called on the caller's thread about ten times a second during a long loop. It stops
// the loop by throwing.
void set_interrupt_check(void (*check)());

// For an item of `supervised_for` that takes long. It throws if the loop has to stop.
void check_interrupt();

struct Task {
  void (*call)(const void* body, std::size_t item, int thread);
  const void* body;
};
void run_tasks(std::size_t count, int threads, Task task);

// Calls `body(item, thread)` for each item below `count`, with `thread` below `threads`.
//
// The caller works too, as thread 0. While the pool is taken, by an outer loop or by another
// caller, the loop runs on thread 0 alone. The first exception stops the loop and is rethrown.
template <class Body>
void supervised_for(std::size_t count, int threads, const Body& body) {
  const auto call = [](const void* erased, std::size_t item, int thread) {
    (*static_cast<const Body*>(erased))(item, thread);
  };
  run_tasks(count, threads, {call, &body});
}

// The same, except that a single item is no loop, and leaves the pool to the loops within it.
template <class Body>
void parallel_for(std::size_t count, int threads, const Body& body) {
  count == 1 ? body(std::size_t{0}, 0) : supervised_for(count, threads, body);
}

// Calls `body(begin, end, thread)` on blocks of `count` items, which begin on multiples of `unit`.
// An item's `cost` is in steps of about five nanoseconds. Too little work is not handed out.
template <class Body>
void parallel_blocks(std::size_t count, std::size_t unit, std::size_t cost, int threads,
                     const Body& body) {
  constexpr std::size_t kBlockCost = 640, kWorthSharing = 8 * kBlockCost;
  const std::size_t block = unit * std::max<std::size_t>(1, kBlockCost / unit / cost);
  parallel_for((count + block - 1) / block, count * cost >= kWorthSharing ? threads : 1,
               [=](std::size_t i, int thread) {
                 body(i * block, std::min(count, (i + 1) * block), thread);
               });
}

}  // namespace heeler
