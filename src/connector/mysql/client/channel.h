#pragma once

#include <functional>
#include <optional>

#include "connector/mysql/client/settings.h"

namespace tarn::connector::mysql {

const Crypto& TheCrypto();

// A socket to a server, which carries the packets of MySQL's protocol. A failure of the network
// gives kConnectionFailed. Not thread-safe.
class Channel {
 public:
  // `is_stopped` is as in Access.
  Channel(Settings settings, std::function<bool()> is_stopped);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  // Returns the next packet, which lasts until the next read, or nothing after `wait_ms` of
  // silence.
  std::optional<std::string_view> Read(int wait_ms);
  // Waits for the packet however long it takes, unless there is a deadline.
  std::string_view Read();
  // Sends the first packet of a command, or a later one.
  void Command(std::string_view packet);
  void Write(std::string_view packet);

  // From now on, all is encrypted.
  void StartTls();
  // Removes the deadline that logging in has.
  void EndLogin() { deadline_ms_.reset(); }

  // Fails with kCancelled if the connection's user has been told to stop.
  void CheckStopped() const;
  [[noreturn]] void FailLost(std::string_view cause) const;
  const Settings& settings() const { return settings_; }
  bool is_encrypted() const { return tls_ != nullptr; }

 private:
  void Connect();
  int TryToConnect(int family, const void* address, size_t size);
  bool Await(short events, int wait_ms) const;
  size_t Receive(std::span<char> out, int wait_ms) const;
  bool Fill(size_t wanted, int wait_ms);
  void Send(std::string_view bytes) const;

  const Settings settings_;
  const std::function<bool()> is_stopped_;
  std::optional<int64_t> deadline_ms_;
  int socket_ = -1;
  std::unique_ptr<TlsSession> tls_;
  std::string encrypted_;
  uint8_t sequence_ = 0;

  std::string buffer_;  // The bytes from `begin_` to `end_` have not been read yet.
  size_t begin_ = 0;
  size_t end_ = 0;
  std::string joined_;  // A packet that came in several pieces.
  bool is_joining_ = false;
};

}  // namespace tarn::connector::mysql
