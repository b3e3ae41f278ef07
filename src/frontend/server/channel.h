#pragma once

#include <string>

#include "frontend/server/socket.h"
#include "tarn/error.h"

namespace tarn::server {

struct Message {
  char type;
  std::string body;
};

// Whole messages, to and from one client.
class Channel {
 public:
  Channel(Socket& socket, int64_t patience_ms) : socket_(socket), patience_ms_(patience_ms) {}

  Socket& socket() const { return socket_; }

  Message Receive(size_t most_bytes, Deadline deadline);
  // The first ones have no type.
  std::string ReceiveBody(size_t most_bytes, Deadline deadline);
  bool has_unread() const { return read_ < in_.size(); }

  // What is yet to be sent.
  std::string& out() { return out_; }
  void Flush();
  void FlushIfFull() {
    if (out_.size() >= kBufferBytes) Flush();
  }

  // `severity` is ERROR or FATAL. Drivers know some errors by PostgreSQL's `routine` for them.
  void PutError(const char* severity, const Error& error, const char* routine = nullptr);
  void PutNotice(const std::string& text, bool is_warning);

 private:
  static constexpr size_t kBufferBytes = size_t{64} << 10;

  std::string Take(size_t count, Deadline deadline);

  Socket& socket_;
  const int64_t patience_ms_;
  std::string in_;
  size_t read_ = 0;
  std::string out_;
};

}  // namespace tarn::server
