#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "frontend/monitor/snapshot.h"

namespace httplib {
class Server;
}

namespace tarn::monitor {

// Where a Monitor listens.
struct ListenAddress {
  // Reads PORT, HOST:PORT or [IPV6]:PORT. A port alone is on loopback.
  static std::optional<ListenAddress> Parse(const std::string& text);

  std::string host;
  int port = 0;  // 0 takes any free port.
};

// Serves /metrics, /healthz and the status page over HTTP, on threads of its own, for as long as
// the object lives. Nothing that it serves can change anything.
class Monitor {
 public:
  // `snapshot` is called on any thread. Fails if the address cannot be listened on.
  Monitor(const ListenAddress& address, std::function<Snapshot()> snapshot);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  const std::string& url() const { return url_; }

 private:
  void AddRoutes();

  const std::function<Snapshot()> snapshot_;
  const std::unique_ptr<httplib::Server> server_;
  std::string url_;
  std::thread thread_;
};

}  // namespace tarn::monitor
