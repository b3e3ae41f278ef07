#pragma once

#include <nanobind/nanobind.h>

#include <future>

namespace tarn::python {

// Runs `work` on another thread, without the GIL, so that Ctrl-C can interrupt it. Python handles
// signals only when asked, so the calling thread polls for them. If a signal handler raises, `stop`
// is called repeatedly until the work ends, and the exception is then thrown.
template <typename Work, typename Stop>
auto Interruptible(const Work& work, const Stop& stop) {
  auto outcome = std::async(std::launch::async, work);
  const auto has_ended = [&] {
    const nanobind::gil_scoped_release release;
    return outcome.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!has_ended()) {
    if (PyErr_CheckSignals() == 0) continue;
    // The exception must be taken from Python before the wait.
    const std::exception_ptr raised = std::make_exception_ptr(nanobind::python_error());
    do {
      stop();
    } while (!has_ended());
    std::rethrow_exception(raised);
  }
  return outcome.get();
}

}  // namespace tarn::python
