#include "frontend/monitor/monitor.h"

#include <arpa/inet.h>
#include <httplib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "frontend/server/peer.h"
#include "status_page.h"

namespace tarn::monitor {
namespace {

std::optional<server::Address> ToAddress(const std::string& host, int port) {
  server::Address address{.v6 = {}};
  if (::inet_pton(AF_INET, host.c_str(), &address.v4.sin_addr) == 1) {
    address.any.sa_family = AF_INET;
  } else if (::inet_pton(AF_INET6, host.c_str(), &address.v6.sin6_addr) == 1) {
    address.any.sa_family = AF_INET6;
  } else {
    return std::nullopt;
  }
  address.port() = htons(port);
  return address;
}

// Another site's page can make a browser come here under that site's name, by DNS rebinding.
bool NamesThisMachine(const std::string& host_header) {
  const bool has_port = host_header.find(':') != std::string::npos && !host_header.ends_with(']');
  const std::optional<ListenAddress> named =
      ListenAddress::Parse(has_port ? host_header : host_header + ":80");
  return named && (EqualsFolded(named->host, "localhost") || ToAddress(named->host, 0));
}

// Whether the request is from the operating-system user who runs this process, and who could read
// its log anyway. A proxy asks for others, whoever runs it.
bool IsFromOwner(const httplib::Request& request) {
  for (const char* header : {"Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"}) {
    if (request.has_header(header)) return false;
  }
  const std::optional<server::Address> peer = ToAddress(request.remote_addr, request.remote_port);
  const std::optional<server::Address> own = ToAddress(request.local_addr, request.local_port);
  return peer && own && NamesThisMachine(request.get_header_value("Host")) &&
         server::PeerOwner(*peer, *own) == ::geteuid() && !request.is_connection_closed();
}

}  // namespace

std::optional<ListenAddress> ListenAddress::Parse(const std::string& text) {
  const size_t colon = text.rfind(':');
  std::string host = colon == std::string::npos ? "" : text.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  const std::optional<int64_t> port = ParseInteger(text.substr(colon + 1));
  if (!port || *port < 0 || *port > UINT16_MAX ||
      (!is_bracketed && host.find(':') != std::string::npos))
    return std::nullopt;
  return ListenAddress{.host = host.empty() ? "127.0.0.1" : host, .port = static_cast<int>(*port)};
}

Monitor::Monitor(const ListenAddress& address, std::function<Snapshot()> snapshot)
    : snapshot_(std::move(snapshot)), server_(std::make_unique<httplib::Server>()) {
  // The library's default, SO_REUSEPORT, would let two processes share the port and its requests.
  server_->set_socket_options(
      [](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
  // An open connection holds one of the library's threads, so each is closed after its request.
  server_->set_keep_alive_max_count(1);
  server_->set_keep_alive_timeout(1);
  server_->set_payload_max_length(0);
  server_->set_default_headers({{"Content-Security-Policy",
                                 "default-src 'none'; script-src 'self'; style-src 'self'; "
                                 "connect-src 'self'; img-src data:; frame-ancestors 'none'"},
                                {"X-Content-Type-Options", "nosniff"},
                                {"Cache-Control", "no-store"}});
  AddRoutes();
  errno = 0;
  const int port = address.port == 0 ? server_->bind_to_any_port(address.host)
                   : server_->bind_to_port(address.host, address.port) ? address.port
                                                                       : -1;
  const std::string host =
      address.host.find(':') != std::string::npos ? "[" + address.host + "]" : address.host;
  if (port < 0) {
    Fail(sqlstate::kIo, "Cannot listen on {}:{}: {}", host, address.port,
         errno == EADDRINUSE || errno == EACCES ? std::generic_category().message(errno)
                                                : "it is no address of this machine");
  }
  url_ = Format("http://{}:{}/", host, port);
  thread_ = std::thread([this] { server_->listen_after_bind(); });
  server_->wait_until_ready();
}

Monitor::~Monitor() {
  server_->stop();
  thread_.join();
}

void Monitor::AddRoutes() {
  using httplib::Request;
  using httplib::Response;
  const auto add_file = [&](const char* pattern, std::string_view text, const char* type) {
    server_->Get(pattern, [=](const Request&, Response& response) {
      response.set_content(text.data(), text.size(), type);
    });
  };
  add_file("/", kStatusHtml, "text/html; charset=utf-8");
  add_file(R"(/status\.css)", kStatusCss, "text/css; charset=utf-8");
  add_file(R"(/status\.js)", kStatusJs, "text/javascript; charset=utf-8");
  server_->Get(R"(/status\.json)", [this](const Request& request, Response& response) {
    response.set_content(ToStatusJson(snapshot_(), IsFromOwner(request)), "application/json");
  });
  server_->Get("/metrics", [this](const Request&, Response& response) {
    response.set_content(ToMetrics(snapshot_()), "text/plain; version=0.0.4; charset=utf-8");
  });
  server_->Get("/healthz", [this](const Request&, Response& response) {
    const int64_t failed =
        std::ranges::count(snapshot_().flows, FlowState::Phase::kFailed, &FlowState::phase);
    if (failed > 0) response.status = httplib::ServiceUnavailable_503;
    response.set_content(failed > 0 ? Count(failed, "flow") + " failed\n" : "ok\n", "text/plain");
  });
}

}  // namespace tarn::monitor
