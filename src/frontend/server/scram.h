#pragma once

#include <string>
#include <string_view>
#include <vector>

// SCRAM-SHA-256, as in RFC 5802 and RFC 7677.
namespace tarn::server {

std::string RandomBytes(size_t count);

// What proves knowledge of a password, which is not kept.
struct Verifier {
  explicit Verifier(std::string_view password);

  std::string salt;
  std::string stored_key;
  std::string server_key;
};

// The server's side of one exchange.
class Scram {
 public:
  // `end_point` is as in Tls, or empty on a connection without that.
  Scram(const Verifier& verifier, std::string end_point)
      : verifier_(verifier), end_point_(std::move(end_point)) {}

  std::vector<std::string> Mechanisms() const;
  std::string Challenge(std::string_view mechanism, std::string_view client_first);
  // Fails with kBadPassword unless the proof holds.
  std::string Confirm(std::string_view client_final) const;

 private:
  const Verifier& verifier_;
  const std::string end_point_;
  std::string binding_;
  std::string nonce_;
  std::string transcript_;
};

}  // namespace tarn::server
