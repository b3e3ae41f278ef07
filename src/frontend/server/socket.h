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

// The deadline that is `millis` from now.
inline Deadline After(int64_t millis) {
  constexpr int64_t kDecadeMs = 315'360'000'000;  // far more would overflow the clock
  return std::chrono::steady_clock::now() + std::chrono::milliseconds(std::min(millis, kDecadeMs));
}

// Thrown when the client has disconnected, or has missed a deadline.
struct Hangup : std::runtime_error {
  explicit Hangup(bool timed_out) : std::runtime_error("hangup"), timed_out(timed_out) {}
  bool timed_out;
};

// One client's TCP connection, with or without TLS. Reads and writes throw Hangup if they fail.
// Only the connection's thread may use the socket, except where noted.
class Socket {
 public:
  // Takes ownership of a non-blocking descriptor.
  explicit Socket(int descriptor);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  int descriptor() const { return descriptor_; }

  void StartTls(const Tls& tls, Deadline deadline);
  bool has_tls() const { return tls_ != nullptr; }

  // Waits for at least one byte, and returns the number of bytes read.
  size_t ReadSome(std::span<char> out, Deadline deadline);
  // Writes all of `bytes`. The client may stall for up to `write_timeout_ms` at a time.
  void Write(std::string_view bytes, int64_t write_timeout_ms);

  // HasClientLeft and Shut are safe from any thread. `how` is as for shutdown(2).
  bool HasClientLeft() const;
  void Shut(int how) const;

 private:
  // Repeats `call`, waiting for `events` in between, until it returns a positive count. With TLS,
  // `call` must be an OpenSSL function.
  template <typename Call>
  size_t Await(short events, Deadline deadline, const Call& call);

  const int descriptor_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_;
};

}  // namespace tarn::server
