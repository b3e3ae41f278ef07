#include "io/transport/transport.h"

#include <curl/curl.h>
#include <unistd.h>

#include <cstdlib>

namespace tarn::transport {
namespace {

class Transport final : public http::Network {
 public:
  Transport() { curl_global_init(CURL_GLOBAL_ALL); }

  http::HttpReply Send(const http::HttpRequest& request, int64_t timeout_ms) override {
    return SendHttp(request, timeout_ms);
  }
  http::S3Reply Send(const http::S3Access& access, const http::S3Request& request,
                     int64_t timeout_ms) override {
    return SendS3(access, request, timeout_ms);
  }
};

}  // namespace

// libcurl's default is a path on the machine that built libcurl, and may not exist on this one.
std::string CertificateFile() {
  const char* chosen = std::getenv("SSL_CERT_FILE");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(file, R_OK) == 0) return file;
  }
  return "";
}

}  // namespace tarn::transport

tarn::http::Network* TarnNetwork() {
  static tarn::transport::Transport transport;
  return &transport;
}
