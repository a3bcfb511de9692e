#include "heeler/core/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <thread>
#include <utility>

namespace heeler {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Waking a thread takes as long as a whole step of a small batch, so a worker stays awake for
// about the time that a tight Python loop needs to come back.
constexpr auto kStayAwake = 100us;
constexpr auto kInterruptPeriod = 100ms;

void (*interrupt_check)() = [] {};

void spin() {
#ifdef __SSE2__
  __builtin_ia32_pause();
#else
  asm volatile("yield");
#endif
}

// What the threads of an outermost loop share with the loops nested in it.
class Supervisor {
 public:
  // Throws if the loop has to stop.
  void check(bool is_caller) {
    if (failed_.load(std::memory_order_relaxed)) throw Stopped{};
    if (is_caller && Clock::now() > next_interrupt_check_) {
      interrupt_check();
      next_interrupt_check_ = Clock::now() + kInterruptPeriod;
    }
  }

  template <class Work>
  void guard(const Work& work) {
    try {
      work();
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  bool failed() const { return failed_; }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  struct Stopped {};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
  alignas(64) Clock::time_point next_interrupt_check_ = Clock::now() + kInterruptPeriod;
};

thread_local Supervisor* enclosing_loop = nullptr;
thread_local bool is_worker = false;

class Pool {
 public:
  bool try_take() { return !taken_.exchange(true, std::memory_order_acquire); }
  void give_back() { taken_.store(false, std::memory_order_release); }

  void run(std::size_t count, int threads, Task task, Supervisor& supervisor) {
    // If the system allows no more threads, fewer give the same results.
    while (started_ < threads && start(started_)) ++started_;
    threads = std::min(threads, started_);

    // The caller starts before the workers hear of the job, so it takes one item more.
    const std::size_t head_start = count >= 8 * static_cast<std::size_t>(threads);
    const auto border = [&](int t) {
      return t ? head_start + (count - head_start) * t / threads : 0;
    };
    for (int t = 0; t < threads; ++t) {
      Seat& seat = seats_[t];
      seat.threads = threads;
      seat.task = task;
      seat.supervisor = &supervisor;
      seat.next.store(border(t), std::memory_order_relaxed);
      seat.end = border(t + 1);
    }
    for (int t = 1; t < threads; ++t) {
      seats_[t].state = kOffered;
      seats_[t].state.notify_one();
    }
    work(0);

    // Take over from workers that have not woken yet, and wait for the others, or help if it is
    // long.
    const auto patience = Clock::now() + kStayAwake;
    for (int t = 1; t < threads; ++t) {
      int seen = seats_[t].state;
      if (seen == kOffered && seats_[t].state.compare_exchange_strong(seen, kIdle)) drain(t, 0);
      while (seats_[t].state != kIdle) {
        if (Clock::now() < patience) {
          spin();
          continue;
        }
        drain(t, 0);
        std::this_thread::sleep_for(20us);
        if (!supervisor.failed()) supervisor.guard([&] { supervisor.check(true); });
      }
    }
  }

 private:
  enum { kIdle, kOffered, kWorking };
  enum { kPending, kLaunched, kFailed };

  // Each thread has its own share of the items, so the same data meets the same cache call after
  // call. All that it needs to begin is in one cache line, as each line that another core wrote
  // takes long to fetch.
  struct alignas(128) Seat {
    std::atomic<int> state{kIdle};
    int threads = 0;
    Task task{};
    Supervisor* supervisor = nullptr;
    std::atomic<std::size_t> next{0};
    std::size_t end = 0;
  };

  // Does what is left of the owner's share.
  void drain(int owner, int thread) {
    const Task task = seats_[thread].task;
    Supervisor* const supervisor = seats_[thread].supervisor;
    __builtin_prefetch(supervisor);
    __builtin_prefetch(task.body);
    __builtin_prefetch(static_cast<const char*>(task.body) + 64);
    Supervisor* const outer = std::exchange(enclosing_loop, supervisor);
    supervisor->guard([&] {
      Seat& seat = seats_[owner];
      for (std::size_t item; (item = seat.next++) < seat.end;) {
        supervisor->check(thread == 0);
        task.call(task.body, item, thread);
      }
    });
    enclosing_loop = outer;
  }

  // In a short job, helping the others would cost more in moved cache lines than it saves.
  void work(int thread) {
    const auto begun = Clock::now();
    drain(thread, thread);
    if (Clock::now() - begun < kStayAwake) return;
    const int threads = seats_[thread].threads;
    for (int offset = 1; offset < threads; ++offset) drain((thread + offset) % threads, thread);
  }

  bool start(int thread) {
    launch_ = kPending;
    try {
      std::thread(&Pool::serve, this, thread).detach();
    } catch (const std::exception&) {
      return false;
    }
    launch_.wait(kPending);
    return launch_ == kLaunched;
  }

  // A thread's own variables, and the C++ runtime's for exceptions, are allocated when they are
  // first used, and glibc ends the process if that fails. So a worker claims them before any work.
  static bool settle_in() {
    void* volatile room = std::malloc(1 << 16);
    if (!room) return false;
    std::free(room);
    is_worker = true;
    return !std::current_exception();
  }

  void serve(int thread) {
    const bool settled = settle_in();
    launch_ = settled ? kLaunched : kFailed;
    launch_.notify_one();
    if (!settled) return;
    std::atomic<int>& state = seats_[thread].state;
    for (;;) {
      const auto bedtime = Clock::now() + kStayAwake;
      while (state == kIdle && Clock::now() < bedtime) spin();
      state.wait(kIdle);
      int offered = kOffered;
      if (!state.compare_exchange_strong(offered, kWorking)) continue;
      work(thread);
      state = kIdle;
    }
  }

  std::atomic<bool> taken_{false};
  int started_ = 1;
  std::atomic<int> launch_{kPending};  // of the newest worker
  Seat seats_[kMaxThreads];
};

// Never destroyed, as its workers sleep in it until the process ends. A forked child has none of
// those workers, so it starts again with an empty pool.
Pool* pool = [] {
  pthread_atfork(nullptr, nullptr, [] { new (pool) Pool; });
  return new Pool;
}();

}  // namespace

int available_threads() {
  int count = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
#endif
  return std::clamp(count, 1, kMaxThreads);
}

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void check_interrupt() {
  if (enclosing_loop) enclosing_loop->check(!is_worker);
}

void run_tasks(std::size_t count, int threads, Task task) {
  const auto run_alone = [&](Supervisor& supervisor) {
    for (std::size_t item = 0; item < count; ++item) {
      supervisor.check(!is_worker);
      task.call(task.body, item, 0);
    }
  };
  if (enclosing_loop) return run_alone(*enclosing_loop);

  Supervisor supervisor;
  threads = static_cast<int>(std::min<std::size_t>(count, std::min(threads, kMaxThreads)));
  if (threads > 1 && pool->try_take()) {
    pool->run(count, threads, task, supervisor);
    pool->give_back();
  } else {
    enclosing_loop = &supervisor;
    supervisor.guard([&] { run_alone(supervisor); });
    enclosing_loop = nullptr;
  }
  supervisor.rethrow();
}

}  // namespace heeler
