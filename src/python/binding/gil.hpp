// Leaving and entering Python around calls of the library.
//
// Before 3.14, Python ends a daemon thread that wants the GIL during shutdown with pthread_exit.
// That unwinds the stack, and aborts the process at the first noexcept frame. Here such a thread
// sleeps until the process ends instead, as it does from 3.14 on.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

namespace warpmeans::python {

/// Runs `work`, which may wait for the GIL, and never returns if Python ends the thread in it.
template <class Work>
auto sleeping_at_shutdown(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// This thread's state while it is in the library. PyGILState_Ensure is not safe after shutdown.
inline thread_local PyThreadState* released_state = nullptr;

inline void release_gil() { released_state = PyEval_SaveThread(); }

inline void acquire_gil() {
  sleeping_at_shutdown([] { PyEval_RestoreThread(released_state); });
}

template <void (*enter)(), void (*leave)()>
struct GilScope {
  GilScope() { enter(); }
  GilScope(const GilScope&) = delete;
  GilScope& operator=(const GilScope&) = delete;
  ~GilScope() { leave(); }
};

using ReleasedGil = GilScope<release_gil, acquire_gil>;

template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

/// For the library's callbacks, which it makes on the thread that is in `without_gil`.
template <class Work>
auto with_gil(const Work& work) {
  const GilScope<acquire_gil, release_gil> acquired;
  return sleeping_at_shutdown(work);
}

}  // namespace warpmeans::python
