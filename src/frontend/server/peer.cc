#include "frontend/server/peer.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

#include "base/error.h"

namespace tarn::server {
namespace {

// What the kernel knows of a socket.
struct SocketFacts {
  uid_t owner = 0;
  uint64_t inode = 0;  // 0 once its owner has closed it; `owner` may then read as root
};

// `get` is getsockname or getpeername.
std::optional<Address> EndOf(int descriptor, int (*get)(int, sockaddr*, socklen_t*)) {
  Address address{.v6 = {}};
  socklen_t size = sizeof(address);
  return get(descriptor, &address.any, &size) == 0 ? std::optional(address) : std::nullopt;
}

void CopyHost(const Address& address, void* to) {
  address.is_v4() ? std::memcpy(to, &address.v4.sin_addr, sizeof(in_addr))
                  : std::memcpy(to, &address.v6.sin6_addr, sizeof(in6_addr));
}

// See sock_diag(7).
std::optional<SocketFacts> AskNetlink(Address from, Address to) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header.nlmsg_len = sizeof(request);
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.body.sdiag_family = from.any.sa_family;
  request.body.sdiag_protocol = IPPROTO_TCP;
  request.body.idiag_states = ~0U;
  inet_diag_sockid& id = request.body.id;
  id.idiag_sport = from.port();
  id.idiag_dport = to.port();
  CopyHost(from, id.idiag_src);
  CopyHost(to, id.idiag_dst);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const int netlink = ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (netlink < 0) return std::nullopt;
  // The kernel has replied by the time that send returns.
  const bool has_reply = ::send(netlink, &request, sizeof(request), 0) == sizeof(request) &&
                         ::recv(netlink, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply);
  ::close(netlink);
  // If the connection is gone, the kernel describes any socket that listens on its port.
  if (!has_reply || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
      reply.body.id.idiag_dport != to.port()) {
    return std::nullopt;
  }
  return SocketFacts{.owner = reply.body.idiag_uid, .inode = reply.body.idiag_inode};
}

// The address in the format of /proc/net/tcp6 or, with `is_v4`, of /proc/net/tcp.
std::string FormatForProc(Address address, bool is_v4) {
  std::array<uint32_t, 4> words = {0, 0, htonl(0xFFFF), 0};
  CopyHost(address, address.is_v4() ? &words[3] : words.data());
  if (is_v4 && (words[0] != 0 || words[1] != 0 || words[2] != htonl(0xFFFF))) return "";
  std::string text;
  for (size_t i = is_v4 ? 3 : 0; i < words.size(); ++i) text += Format("{:08X}", words[i]);
  return text + Format(":{:04X}", ntohs(address.port()));
}

// Slower than netlink, since /proc lists every socket, but some kernels and sandboxes support
// nothing else.
std::optional<SocketFacts> SearchProc(const Address& from, const Address& to) {
  for (const bool is_v4 : {true, false}) {
    const std::string ends =
        Format(": {} {} ", FormatForProc(from, is_v4), FormatForProc(to, is_v4));
    std::ifstream sockets(is_v4 ? "/proc/net/tcp" : "/proc/net/tcp6");
    for (std::string line; std::getline(sockets, line);) {
      const size_t start = line.find(ends);
      if (start == std::string::npos) continue;
      std::istringstream fields(line.substr(start + ends.size()));
      std::string other;
      SocketFacts facts;
      fields >> other >> other >> other >> other >> facts.owner >> other >> facts.inode;
      if (fields) return facts;
    }
  }
  return std::nullopt;
}

}  // namespace

bool IsPeerOnLoopback(int descriptor) {
  const std::optional<Address> peer = EndOf(descriptor, ::getpeername);
  return peer && peer->is_loopback();
}

std::optional<uid_t> PeerOwner(int descriptor) {
  const std::optional<Address> peer = EndOf(descriptor, ::getpeername);
  const std::optional<Address> own = EndOf(descriptor, ::getsockname);
  if (!peer || !own) return std::nullopt;
  const std::optional<uid_t> owner = PeerOwner(*peer, *own);
  // If this connection has been reset meanwhile, a new connection may have taken its port.
  return EndOf(descriptor, ::getpeername) ? owner : std::nullopt;
}

std::optional<uid_t> PeerOwner(const Address& peer, const Address& own) {
  std::optional<SocketFacts> facts = AskNetlink(peer, own);
  if (!facts) facts = SearchProc(peer, own);
  return facts && facts->inode != 0 ? std::optional(facts->owner) : std::nullopt;
}

}  // namespace tarn::server
