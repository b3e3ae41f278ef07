#pragma once

#include <sys/types.h>

#include <optional>

// Who is at the other end of a TCP connection.
namespace tarn::server {

bool IsPeerOnLoopback(int descriptor);

// The user of this machine who owns the peer's socket, as the kernel says. Nothing if the peer is
// elsewhere or has closed its socket, or if the kernel does not say.
std::optional<uid_t> PeerOwner(int descriptor);

}  // namespace tarn::server
