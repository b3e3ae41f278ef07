#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tarn::server {

// Listens on each address that a host has.
class Listener {
 public:
  struct Accepted {
    int descriptor;  // which does not block
    std::string address;
  };

  // Port 0 takes any that is free. With `is_private`, an address beyond loopback is an error.
  Listener(const std::string& host, int port, bool is_private);

  int port() const { return port_; }
  bool is_loopback() const { return is_loopback_; }

  // Nothing if no one comes in that time, or a signal does.
  std::optional<Accepted> Accept(int wait_ms) const;

 private:
  struct Descriptors : std::vector<int> {
    ~Descriptors();
  };

  Descriptors descriptors_;
  int port_;
  bool is_loopback_ = true;
};

}  // namespace tarn::server
