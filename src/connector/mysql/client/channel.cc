#include "connector/mysql/client/channel.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <system_error>

#include "base/bytes.h"
#include "base/module.h"
#include "base/time.h"

namespace tarn::connector::mysql {
namespace {

constexpr int64_t kLoginMs = 10'000;
constexpr int kPollMs = 100;
constexpr size_t kBufferBytes = size_t{256} << 10;
constexpr size_t kHeaderBytes = 4;
constexpr size_t kPieceBytes = 0xFF'FFFF;  // A piece of this size is followed by another.
// The server's own limit is 1 GiB, and an event of its log may be a little longer.
constexpr size_t kMaxPacketBytes = size_t{1'100} << 20;

std::string DescribeErrno(int code) { return std::generic_category().message(code); }

// Has the kernel find out within about a minute that the server's machine has gone.
void KeepAlive(int socket) {
  const auto set = [&](int level, int name, int value) {
    ::setsockopt(socket, level, name, &value, sizeof(value));
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 60'000);
}

}  // namespace

const Crypto& TheCrypto() {
  static const Crypto& crypto = *reinterpret_cast<decltype(&TarnCrypto)>(
      LoadModule("libtarn_crypto.so", "TarnCrypto", "TLS library"))();
  return crypto;
}

Channel::Channel(Settings settings, std::function<bool()> is_stopped)
    : settings_(std::move(settings)),
      is_stopped_(std::move(is_stopped)),
      deadline_ms_(NowMillis() + kLoginMs),
      buffer_(kBufferBytes, '\0') {
  try {
    Connect();
  } catch (const Error&) {
    if (socket_ >= 0) ::close(socket_);
    throw;
  }
}

Channel::~Channel() { ::close(socket_); }

// Returns an errno value, or 0.
int Channel::TryToConnect(int family, const void* address, size_t size) {
  if (socket_ >= 0) ::close(socket_);
  socket_ = ::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket_ < 0) return errno;
  if (::connect(socket_, static_cast<const sockaddr*>(address), size) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  while (!Await(POLLOUT, kPollMs)) continue;
  int code = 0;
  socklen_t code_size = sizeof(code);
  ::getsockopt(socket_, SOL_SOCKET, SO_ERROR, &code, &code_size);
  return code;
}

void Channel::Connect() {
  if (!settings_.socket_path.empty()) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (settings_.socket_path.size() >= sizeof(address.sun_path))
      FailLost(DescribeErrno(ENAMETOOLONG));
    settings_.socket_path.copy(address.sun_path, sizeof(address.sun_path));
    if (const int code = TryToConnect(AF_UNIX, &address, sizeof(address)))
      FailLost(DescribeErrno(code));
    return;
  }
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code =
          ::getaddrinfo(settings_.host.c_str(), settings_.port.c_str(), &hints, &found))
    FailLost(::gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, ::freeaddrinfo);
  int code = EHOSTUNREACH;
  for (const addrinfo* next = found; next != nullptr && code != 0; next = next->ai_next)
    code = TryToConnect(next->ai_family, next->ai_addr, next->ai_addrlen);
  if (code != 0) FailLost(DescribeErrno(code));
  KeepAlive(socket_);
}

void Channel::FailLost(std::string_view cause) const {
  if (deadline_ms_)
    Fail(sqlstate::kConnectionFailed, "Cannot connect to {}: {}", settings_.uri, cause);
  Fail(sqlstate::kConnectionFailed, "The connection to {} was lost: {}", settings_.uri, cause);
}

void Channel::CheckStopped() const {
  if (is_stopped_ && is_stopped_())
    Fail(sqlstate::kCancelled, "The wait for {} was stopped", settings_.uri);
}

bool Channel::Await(short events, int wait_ms) const {
  CheckStopped();
  if (deadline_ms_ && NowMillis() > *deadline_ms_) FailLost("the server does not answer");
  pollfd socket{.fd = socket_, .events = events};
  return ::poll(&socket, 1, wait_ms) > 0;
}

size_t Channel::Receive(std::span<char> out, int wait_ms) const {
  if (!Await(POLLIN, wait_ms)) return 0;
  const ssize_t size = ::recv(socket_, out.data(), out.size(), 0);
  if (size == 0) FailLost("the server has closed it");
  if (size < 0 && errno != EAGAIN && errno != EINTR) FailLost(DescribeErrno(errno));
  return std::max<ssize_t>(size, 0);
}

void Channel::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t size = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN && errno != EINTR) FailLost(DescribeErrno(errno));
    if (size < 0) Await(POLLOUT, kPollMs);
    bytes.remove_prefix(std::max<ssize_t>(size, 0));
  }
}

// Returns whether the buffer has `wanted` bytes.
bool Channel::Fill(size_t wanted, int wait_ms) {
  while (end_ - begin_ < wanted) {
    if (begin_ > 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    if (buffer_.size() < wanted) buffer_.resize(wanted);
    const std::span<char> room = std::span(buffer_).subspan(end_);
    size_t size = tls_ ? tls_->Decrypt(room) : Receive(room, wait_ms);
    end_ += size;
    if (tls_ && size == 0) {
      if (!tls_->error.empty()) FailLost(tls_->error);
      size = Receive(encrypted_, wait_ms);
      tls_->Receive({encrypted_.data(), size});
    }
    if (size == 0) return false;
  }
  return true;
}

std::optional<std::string_view> Channel::Read(int wait_ms) {
  if (!is_joining_ && !joined_.empty()) std::string().swap(joined_);
  while (Fill(kHeaderBytes, wait_ms)) {
    const auto header = Load<uint32_t>(buffer_.data() + begin_);
    const size_t size = header & kPieceBytes;
    if (!Fill(kHeaderBytes + size, wait_ms)) break;
    sequence_ = (header >> 24) + 1;
    const std::string_view piece(buffer_.data() + begin_ + kHeaderBytes, size);
    begin_ += kHeaderBytes + size;
    if (!is_joining_ && size < kPieceBytes) return piece;
    if (joined_.size() > kMaxPacketBytes) FailLost("the server has sent too long a packet");
    joined_ += piece;
    is_joining_ = size == kPieceBytes;
    if (!is_joining_) return joined_;
  }
  return std::nullopt;
}

std::string_view Channel::Read() {
  for (;;) {
    if (const std::optional<std::string_view> packet = Read(kPollMs)) return *packet;
  }
}

void Channel::Command(std::string_view packet) {
  sequence_ = 0;
  Write(packet);
}

void Channel::Write(std::string_view packet) {
  std::string bytes;
  for (size_t size = kPieceBytes; size == kPieceBytes; packet.remove_prefix(size)) {
    size = std::min(packet.size(), kPieceBytes);
    AppendLittle(bytes, static_cast<uint32_t>(size | uint32_t{sequence_++} << 24));
    bytes += packet.substr(0, size);
  }
  if (!tls_) return Send(bytes);
  tls_->Encrypt(bytes);
  if (!tls_->error.empty()) FailLost(tls_->error);
  Send(tls_->TakeOutput());
}

void Channel::StartTls() {
  // Bytes that came before the handshake would pass for the server's own.
  if (begin_ != end_) FailLost("the server has sent more than its greeting");
  tls_ = TheCrypto().start_tls(settings_.tls);
  encrypted_.resize(kBufferBytes);
  for (;;) {
    const bool is_done = tls_->Handshake();
    if (!tls_->error.empty()) FailLost(tls_->error);
    Send(tls_->TakeOutput());
    if (is_done) return;
    tls_->Receive({encrypted_.data(), Receive(encrypted_, kPollMs)});
  }
}

}  // namespace tarn::connector::mysql
