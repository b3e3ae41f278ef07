#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace tarn::server {

// The server's certificate and key. Thread-safe.
class Tls {
 public:
  // Both are PEM files. The first may hold a chain.
  Tls(const std::string& certificate_file, const std::string& key_file);

  SSL_CTX* context() const { return context_.get(); }

  // What a client binds its password proof to, as in RFC 5929; empty if this certificate has none.
  const std::string& end_point() const { return end_point_; }

 private:
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
  std::string end_point_;
};

}  // namespace tarn::server
