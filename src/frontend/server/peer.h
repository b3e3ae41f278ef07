#pragma once

#include <sys/types.h>

#include <optional>

#include "frontend/server/address.h"

// Identifies the client at the other end of a TCP connection.
namespace tarn::server {

bool IsPeerOnLoopback(int descriptor);

// The local user who owns the peer's socket, according to the kernel. Returns nothing if the peer
// is on another machine or has closed its socket, or if the kernel does not say.
std::optional<uid_t> PeerOwner(int descriptor);
// The same, for the connection between two addresses. The caller must check afterwards that its
// connection is still open, since a new connection may have taken the peer's port.
std::optional<uid_t> PeerOwner(const Address& peer, const Address& own);

}  // namespace tarn::server
