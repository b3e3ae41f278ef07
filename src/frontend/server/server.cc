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

constexpr int kSweepMs = 100;
constexpr int kFarewellMs = 1'000;
// Beyond the sessions: for those who are logging in, or have come to cancel.
constexpr int kDoorstep = 200;

}  // namespace

struct Server::Client {
  explicit Client(const Listener::Accepted& accepted)
      : socket(accepted.descriptor), address(accepted.address) {
    key[0] &= 0x7F;  // its first half is shown as a process id
  }

  Socket socket;
  const std::string address;
  std::string key = RandomBytes(8);
  Canceller canceller;
  std::atomic<bool> is_seated = false;
  std::atomic<bool> is_done = false;
  std::jthread thread;
};

Server::Server(Database database, Options options)
    : database_(std::move(database)),
      options_(std::move(options)),
      listener_(options_.host, options_.port, !options_.password) {
  if (!options_.certificate_file.empty())
    tls_.emplace(options_.certificate_file, options_.key_file);
  if (options_.password) verifier_.emplace(*std::exchange(options_.password, std::nullopt));
}

Server::~Server() = default;

void Server::Run() {
  while (!stops_) {
    const auto accepted = listener_.Accept(kSweepMs);
    Sweep();
    if (accepted) Admit(*accepted);
  }
  // One that waits to read can still be told. One that waits to write is cut off after a while.
  for (const Deadline patience = After(kFarewellMs); Sweep();) {
    for (Client& client : clients_) {
      client.canceller.Cancel();
      client.socket.Shut(std::chrono::steady_clock::now() < patience ? SHUT_RD : SHUT_RDWR);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

bool Server::Sweep() {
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
  if (std::ssize(clients_) > options_.most_connections + kDoorstep) return clients_.pop_back();
  try {
    client.thread = std::jthread([this, &client] {
      Serve(client);
      client.is_seated = false;
      client.socket.Shut(SHUT_RDWR);
      client.is_done = true;
    });
  } catch (const std::system_error&) {
    clients_.pop_back();  // there are no more threads
  }
}

void Server::Serve(Client& client) {
  Channel channel(client.socket, options_.idle_ms);
  std::optional<Error> fault;
  try {
    return Converse(client, channel);
  } catch (const Hangup& hangup) {
    if (stops_) fault.emplace(sqlstate::kShutdown, "The server is stopping");
    if (hangup.is_late && !client.is_seated)
      fault.emplace(sqlstate::kProtocol, "Logging in took too long");
    if (hangup.is_late && client.is_seated)
      fault.emplace(sqlstate::kIdle, "The connection was idle for longer than --idle-timeout");
    if (!fault || !channel.out().empty()) return;
  } catch (const Error& error) {
    fault = error;
  } catch (const std::exception& exception) {
    fault.emplace(sqlstate::kInternal, exception.what());
  }
  if (options_.on_refusal && !stops_) options_.on_refusal(client.address, *fault);
  try {
    channel.PutError("FATAL", *fault);
    client.socket.Write(channel.out(), kFarewellMs);
  } catch (const Hangup&) {
    return;
  }
}

void Server::Converse(Client& client, Channel& channel) {
  const Deadline deadline = After(std::min<int64_t>(limits::kLoginMs, options_.idle_ms));
  const Tls* tls = tls_ ? &*tls_ : nullptr;
  const auto greeting = Greet(channel, tls, deadline);
  if (const auto* request = std::get_if<CancelRequest>(&greeting)) return Cancel(request->key);
  if (tls != nullptr) CheckEncrypted(client.socket);
  verifier_ ? CheckPassword(channel, *verifier_, tls, deadline) : CheckSameUser(client.socket);
  std::string& out = channel.out();
  pgwire::PutMessage(out, 'R', [&] { pgwire::Put<int32_t>(out, 0); });
  TakeSeat(client);
  Conversation conversation(channel, client.canceller, options_.idle_ms, [&] {
    return database_.Connect({.postgres = std::get<Parameters>(greeting)});
  });
  pgwire::PutMessage(out, 'K', [&] { out += client.key; });
  conversation.Run();
}

void Server::TakeSeat(Client& client) {
  const std::scoped_lock lock(mutex_);
  const auto is_seated = [](const Client& other) { return other.is_seated.load(); };
  if (std::ranges::count_if(clients_, is_seated) >= options_.most_connections) {
    Fail(sqlstate::kTooManyConnections,
         "There are {} connections already, which is --max-connections", options_.most_connections);
  }
  client.is_seated = true;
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
