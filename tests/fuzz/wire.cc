// Fuzzes the PostgreSQL server with what a client sends: a whole connection, or a single value.

#include <sys/socket.h>

#include <array>

#include "encoding/pgwire/values.h"
#include "frontend/server/conversation.h"
#include "frontend/server/login.h"
#include "fuzz/sealed.h"
#include "fuzz/targets.h"

namespace tarn::fuzz {
namespace {

using namespace std::string_literals;

std::string Message(char type, const std::string& body) {
  std::string out;
  pgwire::PutMessage(out, type, [&] { out += body; });
  return out;
}

// Runs `serve` on a connection whose client sends `bytes` and then hangs up.
void Hear(std::string_view bytes, const std::function<void(server::Channel&)>& serve) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0) std::abort();
  server::Socket client(ends[0]);
  server::Socket socket(ends[1]);
  server::Traffic traffic;
  server::Channel channel(socket, 0, traffic);
  try {
    client.Write(bytes, 0);
    client.Shut(SHUT_WR);
    Succeeds([&] { serve(channel); });
  } catch (const server::Hangup&) {
    std::array<char, 1 << 16> replies{};
    const ssize_t size = ::recv(ends[0], replies.data(), replies.size(), 0);
    const std::string_view heard(replies.data(), std::max<ssize_t>(size, 0));
    if (heard.find("\0CXX000\0"s) != std::string_view::npos) std::abort();
  }
}

}  // namespace

void Messages(std::string_view bytes) {
  static const server::Verifier kVerifier("password");
  // The database is never destroyed, since DuckDB's statics may be destroyed first.
  static const Database& database =
      *new Database(SealedDatabase(std::make_shared<test::MemoryStore>()));
  Hear(bytes, [&](server::Channel& channel) {
    if (bytes.starts_with('\0')) {
      server::ReadStartup(channel, nullptr, server::After(1'000));
      return server::CheckPassword(channel, kVerifier, nullptr, server::After(1'000));
    }
    server::Canceller canceller;
    server::Conversation(channel, canceller, 1'000, [] {
      return database.Connect({.postgres = server::Parameters{{"user", "u"}}});
    }).Run();
  });
}

Seeds MessageSeeds() {
  return {
      Message('-', "\0\3\0\0user\0u\0\0"s).substr(1) +
          Message('p', "SCRAM-SHA-256\0\0\0\0\13n,,n=,r=abc"s) +
          Message('p', "c=biws,r=abc,p=AAAA"),
      Message('Q', "SET DateStyle = ISO; SELECT 1; DEALLOCATE ALL\0"s),
      Message('P', "s\0SELECT $1, $2\0\0\1\0\0\0\27"s) + Message('D', "Ss\0"s) +
          Message('B', "p\0s\0\0\2\0\1\0\0\0\2\0\0\0\4\0\0\0\7\0\0\0\1x\0\1\0\1"s) +
          Message('D', "Pp\0"s) + Message('E', "p\0\0\0\0\1"s) + Message('C', "Pp\0"s) +
          Message('H', "") + Message('S', ""),
  };
}

// The first byte chooses the type.
void WireValues(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto choice = static_cast<uint8_t>(bytes[0]);
  const pgwire::PgType& type = pgwire::PgTypes()[choice / 2 % pgwire::PgTypes().size()];
  const pgwire::Oid oid = choice % 2 == 0 ? type.oid : type.array_oid;
  Succeeds([&] { pgwire::ReadBinary(bytes.substr(1), oid); });
  Succeeds([&] { pgwire::ReadText(bytes.substr(1), pgwire::DataTypeOf(oid)); });
}

}  // namespace tarn::fuzz
