// Works the thread pool in each way that it is used, for ThreadSanitizer: see `make sanitize`.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include "heeler/core/thread_pool.hpp"

namespace {

using namespace heeler;

std::atomic<bool> interrupted = false;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

// The results are plain memory, so a missing hand-over between threads is a race.
void add_up(std::size_t count, int threads) {
  std::vector<std::size_t> items(count), sums(threads);
  supervised_for(count, threads, [&](std::size_t item, int thread) {
    parallel_for(2, threads, [&](std::size_t, int) { items[item] += item; });
    sums[thread] += items[item];
  });
  require(std::reduce(sums.begin(), sums.end()) == count * (count - 1), "each item runs once");
}

template <class Body>
bool throws(int threads, const Body& body) {
  try {
    supervised_for(64, threads, body);
  } catch (const std::runtime_error&) {
    return true;
  }
  return false;
}

void work(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const int threads = 1 + round % 6;
    add_up(2 + round * 37 % 300, threads);
    const auto fail = [&](std::size_t item, int) {
      if (int(item) == round % 64) throw std::runtime_error("an item");
    };
    require(throws(threads, fail), "an exception reaches the caller");
    // Long enough for the workers to fall asleep.
    if (round % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace

int main() {
  set_interrupt_check([] {
    if (interrupted) throw std::runtime_error("interrupted");
  });
  work(1000);
  std::vector<std::thread> callers;
  for (int i = 0; i < 3; ++i) callers.emplace_back(work, 500);
  for (std::thread& caller : callers) caller.join();

  interrupted = true;
  const auto endless = [](std::size_t, int) {
    for (;;) check_interrupt();
  };
  require(throws(4, endless), "an interrupt stops every thread");
  std::puts("The pool is clean.");
}
