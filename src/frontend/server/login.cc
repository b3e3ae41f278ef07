#include "frontend/server/login.h"

#include <unistd.h>

#include "base/limits.h"
#include "encoding/pgwire/message.h"
#include "frontend/server/peer.h"

namespace tarn::server {
namespace {

constexpr uint32_t kVersion = 3 << 16;
constexpr uint32_t kCancelCode = 80'877'102;
constexpr uint32_t kTlsCode = 80'877'103;
constexpr uint32_t kGssCode = 80'877'104;
constexpr std::string_view kNotAuthorized = "28000";

Parameters ReadParameters(Channel& channel, uint32_t version, pgwire::WireReader& reader) {
  if (version >> 16 != kVersion >> 16) {
    Fail(sqlstate::kUnsupported,
         "This server speaks version 3 of PostgreSQL's protocol, and not {}", version >> 16);
  }
  Parameters parameters;
  std::vector<std::string_view> extensions;
  for (std::string_view name; !(name = reader.Text()).empty();) {
    const std::string_view value = reader.Text();
    if (name.starts_with("_pq_.")) {
      extensions.push_back(name);
    } else {
      parameters[std::string(name)] = value;
    }
  }
  reader.End();
  if (version == kVersion && extensions.empty()) return parameters;
  std::string& out = channel.out();
  pgwire::PutMessage(out, 'v', [&] {
    pgwire::Put(out, kVersion);
    pgwire::Put<int32_t>(out, extensions.size());
    for (const std::string_view name : extensions) pgwire::PutText(out, name);
  });
  return parameters;
}

void PutStep(Channel& channel, int32_t step, std::string_view data) {
  pgwire::PutMessage(channel.out(), 'R', [&] {
    pgwire::Put(channel.out(), step);
    channel.out() += data;
  });
}

std::string Ask(Channel& channel, int32_t step, std::string_view data, Deadline deadline) {
  PutStep(channel, step, data);
  channel.Flush();
  Message answer = channel.Receive(limits::kLoginMessageBytes, deadline);
  if (answer.type != 'p') Fail(sqlstate::kProtocol, "The password must come before anything else");
  return std::move(answer.body);
}

}  // namespace

std::variant<Parameters, CancelRequest> ReadStartup(Channel& channel, const Tls* tls,
                                                    Deadline deadline) {
  constexpr int kMaxRequests = 3;  // GSS, TLS, and then the start-up message
  for (int request = 0; request < kMaxRequests; ++request) {
    const std::string body = channel.ReceiveBody(limits::kLoginMessageBytes, deadline);
    pgwire::WireReader reader(body);
    const auto code = reader.Get<uint32_t>();
    if (code == kCancelCode) return CancelRequest{body.substr(4)};
    if (code != kTlsCode && code != kGssCode) return ReadParameters(channel, code, reader);
    const bool agrees = code == kTlsCode && tls != nullptr && !channel.socket().has_tls();
    // Buffered plain text would later be mistaken for data that had arrived encrypted.
    if (agrees && channel.has_unread()) reader.Malformed("plain text follows a request for TLS");
    channel.out() += agrees ? 'S' : 'N';
    channel.Flush();
    if (agrees) channel.socket().StartTls(*tls, deadline);
  }
  Fail(sqlstate::kProtocol, "There are too many requests for encryption");
}

void CheckEncrypted(const Socket& socket) {
  if (socket.has_tls() || IsPeerOnLoopback(socket.descriptor())) return;
  Fail(kNotAuthorized,
       "This server requires TLS, except on loopback. Connect with sslmode=require.");
}

void CheckSameUser(const Socket& socket) {
  const std::optional<uid_t> owner = PeerOwner(socket.descriptor());
  if (owner == ::geteuid()) return;
  Fail(
      kNotAuthorized,
      "Without --password-file, only the operating-system user who runs the server may connect. {}",
      owner ? Format("This client belongs to user {}.", *owner)
            : "The kernel does not say whose this client is.");
}

void CheckPassword(Channel& channel, const Verifier& verifier, const Tls* tls, Deadline deadline) {
  constexpr int32_t kSasl = 10;
  constexpr int32_t kSaslContinue = 11;
  constexpr int32_t kSaslFinal = 12;
  Scram scram(verifier, channel.socket().has_tls() ? tls->certificate_hash() : "");
  std::string mechanisms;
  for (const std::string& mechanism : scram.Mechanisms()) pgwire::PutText(mechanisms, mechanism);
  const std::string first = Ask(channel, kSasl, mechanisms + '\0', deadline);
  pgwire::WireReader reader(first);
  const std::string_view mechanism = reader.Text();
  const std::string challenge = scram.Challenge(mechanism, reader.Take(reader.Get<int32_t>()));
  PutStep(channel, kSaslFinal, scram.Confirm(Ask(channel, kSaslContinue, challenge, deadline)));
}

}  // namespace tarn::server
