#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "frontend/server/tls.h"

namespace tarn::server {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline After(int64_t millis) {
  constexpr int64_t kDecadeMs = 315'360'000'000;  // far more would overflow the clock
  return std::chrono::steady_clock::now() + std::chrono::milliseconds(std::min(millis, kDecadeMs));
}

// The client is gone, or has let a deadline pass.
struct Hangup : std::runtime_error {
  explicit Hangup(bool is_late) : std::runtime_error("hangup"), is_late(is_late) {}
  bool is_late;
};

// One client's connection. Its reads and writes throw Hangup.
class Socket {
 public:
  // Takes over a descriptor that does not block.
  explicit Socket(int descriptor);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  int descriptor() const { return descriptor_; }

  void StartTls(const Tls& tls, Deadline deadline);
  bool has_tls() const { return tls_ != nullptr; }

  // At least one byte.
  size_t ReadSome(std::span<char> out, Deadline deadline);
  // The client may pause for `patience_ms` at a time.
  void Write(std::string_view bytes, int64_t patience_ms);

  // These two are safe from any thread. `how` is as for shutdown().
  bool HasClientLeft() const;
  void Shut(int how) const;

 private:
  // Repeats `call`, which is OpenSSL's if there is TLS, until it gives a count.
  template <typename Call>
  size_t Await(short events, Deadline deadline, const Call& call);

  const int descriptor_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
};

}  // namespace tarn::server
