#include "frontend/server/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <set>
#include <system_error>

#include "base/error.h"
#include "frontend/server/address.h"

namespace tarn::server {
namespace {

std::string FormatHost(const Address& address) {
  std::array<char, NI_MAXHOST> host{};
  ::getnameinfo(&address.any, sizeof(address), host.data(), host.size(), nullptr, 0,
                NI_NUMERICHOST);
  return host.data();
}

std::vector<Address> Resolve(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = ::getaddrinfo(host.c_str(), nullptr, &hints, &first); code != 0)
    Fail(sqlstate::kIo, "Cannot listen on '{}': {}", host, ::gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<Address> addresses;
  std::set<std::string> seen;
  for (const addrinfo* found = first; found != nullptr; found = found->ai_next) {
    Address address{.v6 = {}};
    std::memcpy(&address, found->ai_addr, found->ai_addrlen);
    if (seen.insert(FormatHost(address)).second) addresses.push_back(address);
  }
  return addresses;
}

}  // namespace

Listener::Descriptors::~Descriptors() {
  for (const int descriptor : *this) ::close(descriptor);
}

Listener::Listener(const std::string& host, int port, bool loopback_only) : port_(port) {
  std::vector<Address> addresses = Resolve(host);
  for (const Address& address : addresses) is_loopback_ &= address.is_loopback();
  if (loopback_only && !is_loopback_) {
    Fail(sqlstate::kBadParameter, "Other machines could reach '{}', so it needs --password-file",
         host);
  }
  int error = 0;
  for (Address& address : addresses) {
    address.port() = htons(port_);
    const int descriptor =
        ::socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    const int on = 1;
    socklen_t size = sizeof(address);
    if (descriptor >= 0 &&
        ::setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
        ::bind(descriptor, &address.any, size) == 0 && ::listen(descriptor, SOMAXCONN) == 0 &&
        ::getsockname(descriptor, &address.any, &size) == 0) {
      descriptors_.push_back(descriptor);
      port_ = ntohs(address.port());
      continue;
    }
    error = errno;
    ::close(descriptor);
    // A host name may have an IPv4 or IPv6 address that this machine does not use.
    if (error != EAFNOSUPPORT && error != EADDRNOTAVAIL) break;
  }
  if (descriptors_.empty() || (error != 0 && error != EAFNOSUPPORT && error != EADDRNOTAVAIL)) {
    Fail(sqlstate::kIo, "Cannot listen on {}, port {}: {}. --host and --port choose another place.",
         host, port_, std::generic_category().message(error));
  }
}

std::optional<Listener::Accepted> Listener::Accept(int wait_ms) const {
  std::vector<pollfd> wanted;
  for (const int descriptor : descriptors_) wanted.push_back({descriptor, POLLIN, 0});
  if (::poll(wanted.data(), wanted.size(), wait_ms) <= 0) return std::nullopt;
  for (const int listening : descriptors_) {
    Address peer{.v6 = {}};
    socklen_t size = sizeof(peer);
    const int descriptor = ::accept4(listening, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (descriptor >= 0) return Accepted{descriptor, FormatHost(peer)};
    // The client is still queued, so trying again at once would only spin.
    if (errno == EMFILE || errno == ENFILE) ::poll(nullptr, 0, wait_ms);
  }
  return std::nullopt;
}

}  // namespace tarn::server
