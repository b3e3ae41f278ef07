#include "frontend/server/scram.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn::server {
namespace {

constexpr int kIterations = 4096;
constexpr const char* kPlain = "SCRAM-SHA-256";
constexpr const char* kBound = "SCRAM-SHA-256-PLUS";

const unsigned char* In(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// Returns the `size` bytes that `fill` writes. Fails if `fill` reports a failure.
template <typename Fill>
std::string Make(size_t size, const Fill& fill) {
  std::string bytes(size, '\0');
  if (!fill(reinterpret_cast<unsigned char*>(bytes.data())))
    Fail(sqlstate::kInternal, "OpenSSL has failed");
  return bytes;
}

std::string Sha256(std::string_view bytes) {
  return Make(SHA256_DIGEST_LENGTH,
              [&](auto* out) { return SHA256(In(bytes), bytes.size(), out); });
}

std::string Hmac(std::string_view key, std::string_view text) {
  return Make(SHA256_DIGEST_LENGTH, [&](auto* out) {
    return HMAC(EVP_sha256(), key.data(), key.size(), In(text), text.size(), out, nullptr);
  });
}

void Require(bool holds, const char* what) {
  if (!holds) Fail(sqlstate::kProtocol, "Malformed SCRAM message: {}", what);
}

}  // namespace

std::string RandomBytes(size_t count) {
  return Make(count, [&](auto* out) { return RAND_bytes(out, count) == 1; });
}

Verifier::Verifier(std::string_view password) : salt(RandomBytes(16)) {
  const std::string salted = Make(SHA256_DIGEST_LENGTH, [&](auto* out) {
    return PKCS5_PBKDF2_HMAC(password.data(), password.size(), In(salt), salt.size(), kIterations,
                             EVP_sha256(), SHA256_DIGEST_LENGTH, out) == 1;
  });
  stored_key = Sha256(Hmac(salted, "Client Key"));
  server_key = Hmac(salted, "Server Key");
}

std::vector<std::string> Scram::Mechanisms() const {
  if (certificate_hash_.empty()) return {kPlain};
  return {kBound, kPlain};
}

std::string Scram::Challenge(std::string_view mechanism, std::string_view client_first) {
  Require(std::ranges::count(Mechanisms(), mechanism) > 0, "its mechanism was not advertised");
  const std::vector<std::string> parts = Split(client_first, ',');
  Require(parts.size() >= 4 && parts[1].empty() && parts[2].starts_with("n=") &&
              parts[3].starts_with("r=") && parts[3].size() > 2,
          "the client's first message lacks a part");
  // The flag "y" means that the client supports channel binding but did not see it advertised. If
  // the server did advertise it, someone has tampered with the message.
  Require(mechanism == kBound ? parts[0] == "p=tls-server-end-point"
                              : parts[0] == "n" || (parts[0] == "y" && certificate_hash_.empty()),
          "its channel binding does not match what was advertised");
  const std::string header = parts[0] + ",,";
  binding_ = "c=" + ToBase64(header + (mechanism == kBound ? certificate_hash_ : ""));
  nonce_ = parts[3] + ToBase64(RandomBytes(18));
  std::string challenge = Format("{},s={},i={}", nonce_, ToBase64(verifier_.salt), kIterations);
  transcript_ = Format("{},{},", client_first.substr(header.size()), challenge);
  return challenge;
}

std::string Scram::Confirm(std::string_view client_final) const {
  const std::vector<std::string> parts = Split(client_final, ',');
  Require(parts.size() >= 3 && parts.back().starts_with("p="),
          "the client's final message lacks a part");
  Require(parts[0] == binding_, "its channel binding is not this connection's");
  Require(parts[1] == nonce_, "its nonce is not the one that was sent");
  std::string key = FromBase64(parts.back().substr(2)).value_or("");
  Require(key.size() == SHA256_DIGEST_LENGTH, "its proof has the wrong size");
  const std::string signed_text =
      transcript_ + std::string(client_final.substr(0, client_final.rfind(',')));
  const std::string signature = Hmac(verifier_.stored_key, signed_text);
  for (size_t i = 0; i < key.size(); ++i) key[i] ^= signature[i];
  if (CRYPTO_memcmp(Sha256(key).data(), verifier_.stored_key.data(), key.size()) != 0)
    Fail(sqlstate::kBadPassword, "The password is wrong");
  return "v=" + ToBase64(Hmac(verifier_.server_key, signed_text));
}

}  // namespace tarn::server
