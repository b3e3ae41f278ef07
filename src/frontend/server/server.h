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

// Where a Server listens, how it authenticates clients, and its limits.
struct ServerOptions {
  std::string host = "localhost";
  int port = 5432;
  // Without a password, only the server's operating-system user may connect, and only on loopback.
  std::optional<std::string> password;
  std::string certificate_file;
  std::string key_file;
  int max_connections = 100;
  int64_t idle_ms = 3'600'000;

  // Called, on any thread, with the reason why the client at `address` was refused or disconnected.
  std::function<void(const std::string& address, const Error&)> on_refusal;
};

// What a Server is doing, and has done since it started.
struct ServerActivity {
  int64_t connections = 0;  // The clients that are logged in.
  int64_t queries = 0;
  int64_t errors = 0;  // The errors that were sent to clients, including refused logins.
};

// Serves a database over PostgreSQL's wire protocol, with a session and a thread for each
// connection. A running statement occupies a thread anyway, so an event loop would save no threads.
// The process must ignore SIGPIPE.
class Server {
 public:
  // Starts listening at once, though clients are not served until Run.
  Server(Database database, ServerOptions options);
  ~Server();

  const Listener& listener() const { return listener_; }

  // Serves clients. Returns after Stop, once every statement has been cancelled and every client
  // has been notified.
  void Run();
  // Safe from any thread, and from a signal handler.
  void Stop() { is_stopping_ = true; }
  // Safe from any thread.
  ServerActivity activity();

 private:
  struct Client;

  void Admit(const Listener::Accepted& accepted);
  void Serve(Client& client);
  void Converse(Client& client, Channel& channel);
  // Returns how many clients are logged in. The caller holds the mutex.
  int64_t CountSessions() const;
  // Counts the client against `max_connections`, or fails if the limit has been reached.
  void ReserveSession(Client& client);
  void Cancel(const std::string& key);
  // Removes the clients whose threads are done, and cancels the work of clients that have
  // disconnected. Returns whether any client remains.
  bool ReapClients();

  const Database database_;
  ServerOptions options_;
  std::optional<Tls> tls_;
  std::optional<Verifier> verifier_;
  const Listener listener_;
  std::atomic<bool> is_stopping_ = false;
  Traffic traffic_;
  std::mutex mutex_;
  std::list<Client> clients_;
};

}  // namespace tarn::server
