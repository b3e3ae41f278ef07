#pragma once

#include <netinet/in.h>

namespace tarn::server {

// The IPv4 or IPv6 address and port of one end of a TCP connection.
union Address {
  bool is_v4() const { return any.sa_family == AF_INET; }
  // In network byte order.
  in_port_t& port() { return is_v4() ? v4.sin_port : v6.sin6_port; }

  bool is_loopback() const {
    if (is_v4()) return ntohl(v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr) ||
           (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr) && v6.sin6_addr.s6_addr[12] == IN_LOOPBACKNET);
  }

  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

}  // namespace tarn::server
