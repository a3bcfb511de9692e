// Lets other Python threads run during a call into the core, and lets Ctrl-C stop that call.
#pragma once

#include <pybind11/pybind11.h>
#include <unistd.h>

#include <utility>

#include "heeler/core/thread_pool.hpp"

namespace heeler::bindings {

// Set while this thread has released the GIL.
inline thread_local PyThreadState* released_state = nullptr;

inline void release_gil() { released_state = PyEval_SaveThread(); }

// Before 3.14, an exiting Python ends a daemon thread that asks for the GIL by unwinding its stack,
// which aborts the process at the first destructor. Such a thread is parked here instead.
[[gnu::noinline]] inline void retake_gil() {
  struct Parking {
    bool unwinding = true;
    ~Parking() {
      while (unwinding) pause();
    }
  } parking;
  PyEval_RestoreThread(std::exchange(released_state, nullptr));
  parking.unwinding = false;
}

struct WithoutGil {
  WithoutGil() { release_gil(); }
  ~WithoutGil() { retake_gil(); }
};

// For the thread that made the `WithoutGil`.
struct WithGil {
  WithGil() { retake_gil(); }
  ~WithGil() { release_gil(); }
};

// Runs `work` without the GIL, where Ctrl-C can stop it.
template <class Work>
void interruptibly(std::size_t count, int threads, const Work& work) {
  WithoutGil released;
  supervised_for(count, threads, [&](std::size_t item, int) { work(item); });
}

// For the thread pool, which is only ever entered without the GIL.
inline void raise_pending_signal() {
  WithGil held;
  if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
}

}  // namespace heeler::bindings
