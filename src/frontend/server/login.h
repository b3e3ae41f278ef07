#pragma once

#include <map>
#include <string>
#include <variant>

#include "frontend/server/channel.h"
#include "frontend/server/scram.h"

// The start of a connection: TLS negotiation, the start-up message and authentication. The Check
// functions throw an Error to refuse the client.
namespace tarn::server {

// The parameters of a start-up message, such as `user` and `database`.
using Parameters = std::map<std::string, std::string>;

// A request to cancel the statement that another connection is running.
struct CancelRequest {
  std::string key;  // The key that the other connection was sent as BackendKeyData.
};

// Reads the client's start-up message or cancel request. If the client first asks for TLS and `tls`
// is not null, TLS is started.
std::variant<Parameters, CancelRequest> ReadStartup(Channel& channel, const Tls* tls,
                                                    Deadline deadline);

// Refuses a client that is not on loopback and has not asked for TLS.
void CheckEncrypted(const Socket& socket);

// For a server with no password: refuses every operating-system user but the server's own.
void CheckSameUser(const Socket& socket);

// Authenticates the client with SCRAM. `tls` must not be null if the connection uses TLS.
void CheckPassword(Channel& channel, const Verifier& verifier, const Tls* tls, Deadline deadline);

}  // namespace tarn::server
