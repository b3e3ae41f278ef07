#include "frontend/server/server.h"

#include <openssl/crypto.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/limits.h"
#include "frontend/server/conversation.h"

namespace tarn::server {
namespace {

constexpr int kReapIntervalMs = 100;
// How long a client has to take the last messages of its connection.
constexpr int kGracePeriodMs = 1'000;
// Connections allowed beyond `max_connections`, for clients that are logging in or cancelling.
constexpr int kExtraConnections = 200;

}  // namespace

struct Server::Client {
  explicit Client(const Listener::Accepted& accepted)
      : socket(accepted.descriptor), address(accepted.address) {
    key[0] &= 0x7F;  // clients show the key's first half as a process id
  }

  Socket socket;
  const std::string address;
  std::string key = RandomBytes(8);
  Canceller canceller;
  std::atomic<bool> has_session = false;
  std::atomic<bool> is_done = false;
  std::jthread thread;
};

Server::Server(Database database, ServerOptions options)
    : database_(std::move(database)),
      options_(std::move(options)),
      listener_(options_.host, options_.port, !options_.password) {
  if (!options_.certificate_file.empty())
    tls_.emplace(options_.certificate_file, options_.key_file);
  if (options_.password) verifier_.emplace(*std::exchange(options_.password, std::nullopt));
}

Server::~Server() = default;

void Server::Run() {
  while (!is_stopping_) {
    const auto accepted = listener_.Accept(kReapIntervalMs);
    ReapClients();
    if (accepted) Admit(*accepted);
  }
  // Shut only the reading side at first, so that an idle client can still be told why. A connection
  // that is blocked in a write is cut off after the grace period.
  for (const Deadline grace_end = After(kGracePeriodMs); ReapClients();) {
    for (Client& client : clients_) {
      client.canceller.Cancel();
      client.socket.Shut(std::chrono::steady_clock::now() < grace_end ? SHUT_RD : SHUT_RDWR);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

bool Server::ReapClients() {
  std::list<Client> done;  // joined once the lock is released
  const std::scoped_lock lock(mutex_);
  for (auto next = clients_.begin(); next != clients_.end();) {
    const auto client = next++;
    if (client->is_done) {
      done.splice(done.end(), clients_, client);
    } else if (client->socket.HasClientLeft()) {
      client->canceller.Cancel();
    }
  }
  return !clients_.empty();
}

void Server::Admit(const Listener::Accepted& accepted) {
  const std::scoped_lock lock(mutex_);
  Client& client = clients_.emplace_back(accepted);
  if (std::ssize(clients_) > options_.max_connections + kExtraConnections)
    return clients_.pop_back();
  try {
    client.thread = std::jthread([this, &client] {
      Serve(client);
      client.has_session = false;
      client.socket.Shut(SHUT_RDWR);
      client.is_done = true;
    });
  } catch (const std::system_error&) {
    clients_.pop_back();  // there are no more threads
  }
}

void Server::Serve(Client& client) {
  Channel channel(client.socket, options_.idle_ms, traffic_);
  std::optional<Error> failure;
  try {
    return Converse(client, channel);
  } catch (const Hangup& hangup) {
    if (is_stopping_) failure.emplace(sqlstate::kShutdown, "The server is stopping");
    if (hangup.timed_out && !client.has_session)
      failure.emplace(sqlstate::kProtocol, "Logging in took too long");
    if (hangup.timed_out && client.has_session)
      failure.emplace(sqlstate::kIdle, "The connection was idle for longer than --idle-timeout");
    if (!failure || !channel.out().empty()) return;
  } catch (const Error& error) {
    failure = error;
  } catch (const std::exception& exception) {
    failure.emplace(sqlstate::kInternal, exception.what());
  }
  if (options_.on_refusal && !is_stopping_) options_.on_refusal(client.address, *failure);
  try {
    channel.PutError("FATAL", *failure);
    client.socket.Write(channel.out(), kGracePeriodMs);
  } catch (const Hangup&) {
    return;
  }
}

void Server::Converse(Client& client, Channel& channel) {
  const Deadline deadline = After(std::min<int64_t>(limits::kLoginMs, options_.idle_ms));
  const Tls* tls = tls_ ? &*tls_ : nullptr;
  const auto startup = ReadStartup(channel, tls, deadline);
  if (const auto* request = std::get_if<CancelRequest>(&startup)) return Cancel(request->key);
  if (tls != nullptr) CheckEncrypted(client.socket);
  verifier_ ? CheckPassword(channel, *verifier_, tls, deadline) : CheckSameUser(client.socket);
  std::string& out = channel.out();
  pgwire::PutMessage(out, 'R', [&] { pgwire::Put<int32_t>(out, 0); });
  ReserveSession(client);
  Conversation conversation(channel, client.canceller, options_.idle_ms, [&] {
    return database_.Connect({.postgres = std::get<Parameters>(startup)});
  });
  pgwire::PutMessage(out, 'K', [&] { out += client.key; });
  conversation.Run();
}

int64_t Server::CountSessions() const {
  return std::ranges::count_if(clients_,
                               [](const Client& client) { return client.has_session.load(); });
}

void Server::ReserveSession(Client& client) {
  const std::scoped_lock lock(mutex_);
  if (CountSessions() >= options_.max_connections) {
    Fail(sqlstate::kTooManyConnections,
         "There are {} connections already, which is --max-connections", options_.max_connections);
  }
  client.has_session = true;
}

ServerActivity Server::activity() {
  const std::scoped_lock lock(mutex_);
  return {.connections = CountSessions(), .queries = traffic_.queries, .errors = traffic_.errors};
}

void Server::Cancel(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  for (Client& client : clients_) {
    if (key.size() == client.key.size() &&
        CRYPTO_memcmp(key.data(), client.key.data(), key.size()) == 0)
      client.canceller.Cancel();
  }
}

}  // namespace tarn::server
