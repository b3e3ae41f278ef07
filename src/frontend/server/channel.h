#pragma once

#include <string>

#include <atomic>
#include "frontend/server/socket.h"
#include "tarn/error.h"

namespace tarn::server {

// One message of PostgreSQL's protocol, without its length.
struct Message {
  char type;
  std::string body;
};

// What all of a server's clients have asked for, and how often they were sent an error.
struct Traffic {
  std::atomic<int64_t> queries = 0;
  std::atomic<int64_t> errors = 0;
};

// Receives whole messages from one client, and buffers the messages for that client. Only the
// connection's thread may use it.
class Channel {
 public:
  Channel(Socket& socket, int64_t write_timeout_ms, Traffic& traffic)
      : socket_(socket), write_timeout_ms_(write_timeout_ms), traffic_(traffic) {}

  Socket& socket() const { return socket_; }
  Traffic& traffic() const { return traffic_; }

  // Fails if the message is longer than `max_bytes`. Throws Hangup if the deadline passes.
  Message Receive(size_t max_bytes, Deadline deadline);
  // As Receive, for the start-up messages, which have no type byte.
  std::string ReceiveBody(size_t max_bytes, Deadline deadline);
  // Whether bytes have been read from the socket but not yet returned in a message.
  bool has_unread() const { return read_ < in_.size(); }

  // The output buffer. Append messages to it, and Flush sends them.
  std::string& out() { return out_; }
  void Flush();
  void FlushIfFull() {
    if (out_.size() >= kBufferBytes) Flush();
  }

  // Buffers an ErrorResponse. `severity` is ERROR or FATAL. Drivers recognise some errors by
  // `routine`, the name of the PostgreSQL function that raises them.
  void PutError(const char* severity, const Error& error, const char* routine = nullptr);
  void PutNotice(const std::string& text, bool is_warning);

 private:
  static constexpr size_t kBufferBytes = size_t{64} << 10;

  std::string Take(size_t count, Deadline deadline);

  Socket& socket_;
  const int64_t write_timeout_ms_;
  Traffic& traffic_;
  std::string in_;
  size_t read_ = 0;
  std::string out_;
};

}  // namespace tarn::server
