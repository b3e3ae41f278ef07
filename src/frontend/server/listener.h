#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tarn::server {

// Listens for TCP connections on every address that a host name resolves to.
class Listener {
 public:
  // A new connection. The caller must close its descriptor.
  struct Accepted {
    int descriptor;       // Non-blocking.
    std::string address;  // The client's IP address.
  };

  // Port 0 takes any free port. With `loopback_only`, a host that has any other address is an
  // error.
  Listener(const std::string& host, int port, bool loopback_only);

  int port() const { return port_; }
  bool is_loopback() const { return is_loopback_; }

  // Returns nothing if no client connects within `wait_ms`, or if a signal interrupts the wait.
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
