#pragma once

#include <string>
#include <string_view>
#include <vector>

// Password authentication by SCRAM-SHA-256, as in RFC 5802 and RFC 7677.
namespace tarn::server {

// Cryptographically secure random bytes.
std::string RandomBytes(size_t count);

// The salted keys with which the server checks a client's proof. The password itself is not kept.
struct Verifier {
  explicit Verifier(std::string_view password);

  std::string salt;
  std::string stored_key;
  std::string server_key;
};

// The server's side of one SCRAM exchange. Call Challenge and then Confirm.
class Scram {
 public:
  // `certificate_hash` is Tls::certificate_hash(), or is empty if the connection has no TLS.
  Scram(const Verifier& verifier, std::string certificate_hash)
      : verifier_(verifier), certificate_hash_(std::move(certificate_hash)) {}

  // The SASL mechanisms to advertise to the client.
  std::vector<std::string> Mechanisms() const;
  // Returns the server-first message.
  std::string Challenge(std::string_view mechanism, std::string_view client_first);
  // Returns the server-final message. Fails with kBadPassword if the client's proof is wrong.
  std::string Confirm(std::string_view client_final) const;

 private:
  const Verifier& verifier_;
  const std::string certificate_hash_;
  std::string binding_;
  std::string nonce_;
  std::string transcript_;
};

}  // namespace tarn::server
