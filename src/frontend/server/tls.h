#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace tarn::server {

// The server's TLS certificate and key, which all connections share. Thread-safe.
class Tls {
 public:
  // Both files are PEM. The certificate file may hold a chain.
  Tls(const std::string& certificate_file, const std::string& key_file);

  SSL_CTX* context() const { return context_.get(); }

  // The hash to which a client binds its password proof: tls-server-end-point in RFC 5929. Empty if
  // the certificate's signature algorithm defines no hash.
  const std::string& certificate_hash() const { return certificate_hash_; }

 private:
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> context_;
  std::string certificate_hash_;
};

}  // namespace tarn::server
