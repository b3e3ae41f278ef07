#pragma once

#include <map>
#include <string>
#include <variant>

#include "frontend/server/channel.h"
#include "frontend/server/scram.h"

// How a connection starts.
namespace tarn::server {

using Parameters = std::map<std::string, std::string>;

struct CancelRequest {
  std::string key;  // as the session was given it
};

// Reads up to what the client has come for, and starts TLS on the way if it asks and there is
// `tls`.
std::variant<Parameters, CancelRequest> Greet(Channel& channel, const Tls* tls, Deadline deadline);

// Refuses a client that is not on loopback and has not asked for TLS.
void CheckEncrypted(const Socket& socket);

// For a server with no password: refuses all but the operating-system user who runs it.
void CheckSameUser(const Socket& socket);

void CheckPassword(Channel& channel, const Verifier& verifier, const Tls* tls, Deadline deadline);

}  // namespace tarn::server
