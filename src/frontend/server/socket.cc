#include "frontend/server/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace tarn::server {

Socket::Socket(int descriptor) : descriptor_(descriptor), tls_(nullptr, SSL_free) {
  const int on = 1;
  ::setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  ::setsockopt(descriptor_, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
}

Socket::~Socket() { ::close(descriptor_); }

template <typename Call>
size_t Socket::Await(short events, Deadline deadline, const Call& call) {
  for (;;) {
    if (tls_) ERR_clear_error();
    const auto count = call();
    if (count > 0) return count;
    if (tls_) {
      const int error = SSL_get_error(tls_.get(), count);
      if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) throw Hangup(false);
      events = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      throw Hangup(false);
    }
    const int64_t left_ms =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now())
            .count();
    if (left_ms <= 0) throw Hangup(true);
    pollfd wanted{descriptor_, events, 0};
    ::poll(&wanted, 1, std::min<int64_t>(left_ms, INT32_MAX));
  }
}

void Socket::StartTls(const Tls& tls, Deadline deadline) {
  tls_.reset(SSL_new(tls.context()));
  if (!tls_ || SSL_set_fd(tls_.get(), descriptor_) != 1) throw Hangup(false);
  Await(POLLIN, deadline, [&] { return SSL_accept(tls_.get()); });
}

size_t Socket::ReadSome(std::span<char> out, Deadline deadline) {
  return Await(POLLIN, deadline, [&]() -> ssize_t {
    return tls_ ? SSL_read(tls_.get(), out.data(), out.size())
                : ::recv(descriptor_, out.data(), out.size(), 0);
  });
}

void Socket::Write(std::string_view bytes, int64_t write_timeout_ms) {
  while (!bytes.empty()) {
    const size_t size = std::min<size_t>(bytes.size(), INT32_MAX);
    bytes.remove_prefix(Await(POLLOUT, After(write_timeout_ms), [&]() -> ssize_t {
      return tls_ ? SSL_write(tls_.get(), bytes.data(), size)
                  : ::send(descriptor_, bytes.data(), size, MSG_NOSIGNAL);
    }));
  }
}

bool Socket::HasClientLeft() const {
  pollfd wanted{descriptor_, POLLRDHUP, 0};
  return ::poll(&wanted, 1, 0) > 0;
}

void Socket::Shut(int how) const { ::shutdown(descriptor_, how); }

}  // namespace tarn::server
