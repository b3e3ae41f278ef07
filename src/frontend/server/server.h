#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "frontend/server/listener.h"
#include "frontend/server/login.h"
#include "tarn/database.h"

namespace tarn::server {

struct Options {
  std::string host = "localhost";
  int port = 5432;
  std::optional<std::string> password;  // without one, only this user may connect, on loopback
  std::string certificate_file;
  std::string key_file;
  int most_connections = 100;
  int64_t idle_ms = 3'600'000;

  // Told, on any thread, why a client at that address was turned away or cut off.
  std::function<void(const std::string& address, const Error&)> on_refusal;
};

// PostgreSQL's protocol, with a session and a thread for each connection. A statement keeps its
// thread busy in any case, so an event loop would save none. SIGPIPE must be ignored.
class Server {
 public:
  // It listens from now on.
  Server(Database database, Options options);
  ~Server();

  const Listener& listener() const { return listener_; }

  // Returns after Stop, once each statement has been cancelled and each client told.
  void Run();
  // Safe from any thread, and from a signal handler.
  void Stop() { stops_ = true; }

 private:
  struct Client;

  void Admit(const Listener::Accepted& accepted);
  void Serve(Client& client);
  void Converse(Client& client, Channel& channel);
  void TakeSeat(Client& client);
  void Cancel(const std::string& key);
  // Removes the clients that are done, and cancels the work of those that have left. False if there
  // are none now.
  bool Sweep();

  const Database database_;
  Options options_;
  std::optional<Tls> tls_;
  std::optional<Verifier> verifier_;
  const Listener listener_;
  std::atomic<bool> stops_ = false;
  std::mutex mutex_;
  std::list<Client> clients_;
};

}  // namespace tarn::server
