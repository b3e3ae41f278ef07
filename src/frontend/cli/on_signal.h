#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <functional>
#include <vector>

namespace tarn::cli {

// Calls `action` whenever one of `signals` arrives, for as long as the object lives. `action` must
// be async-signal-safe. Only one OnSignal may exist for a signal at a time.
class OnSignal {
 public:
  // With kOnce, a second signal ends the process.
  enum Times : uint8_t { kOnce, kAlways };

  OnSignal(std::vector<int> signals, Times times, std::function<void()> action)
      : signals_(std::move(signals)), times_(times), action_(std::move(action)) {
    for (const int signal : signals_) by_signal_.at(signal) = this;
    Handle([](int signal) {
      const OnSignal& self = *by_signal_[signal];
      if (self.times_ == kOnce) self.Handle(SIG_DFL);
      self.action_();
    });
  }
  OnSignal(const OnSignal&) = delete;
  OnSignal& operator=(const OnSignal&) = delete;
  ~OnSignal() { Handle(SIG_DFL); }

 private:
  void Handle(void (*handler)(int)) const {
    struct sigaction action{};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    for (const int signal : signals_) ::sigaction(signal, &action, nullptr);
  }

  static inline std::array<std::atomic<const OnSignal*>, NSIG> by_signal_;
  const std::vector<int> signals_;
  const Times times_;
  const std::function<void()> action_;
};

}  // namespace tarn::cli
