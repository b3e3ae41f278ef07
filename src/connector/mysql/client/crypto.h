#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

// What a MySQL client needs of OpenSSL. Only a small library of Tarn's links OpenSSL, and is loaded
// at the first connection. No exception crosses the library's border.
namespace tarn::connector::mysql {

// How far a client trusts a server's certificate.
struct TlsSettings {
  bool verifies_issuer = false;
  bool verifies_host = false;
  std::string host;
  std::string authorities_file;
  std::string certificate_file;  // The client's own, if it has one.
  std::string key_file;
};

// The client's side of a TLS connection, apart from its socket. Not thread-safe.
class TlsSession {
 public:
  virtual ~TlsSession() = default;

  // These two take and give the bytes that cross the socket.
  virtual void Receive(std::string_view bytes) = 0;
  virtual std::string TakeOutput() = 0;

  // Returns whether the handshake is over. If it is not, it needs more bytes, or it has failed.
  virtual bool Handshake() = 0;
  // Returns how many bytes it has put in `out`.
  virtual size_t Decrypt(std::span<char> out) = 0;
  virtual void Encrypt(std::string_view bytes) = 0;

  std::string error;  // Empty until the session fails.
};

// The library's functions.
struct Crypto {
  std::string (*sha1)(std::string_view bytes);
  std::string (*sha256)(std::string_view bytes);
  // Uses RSA with OAEP padding. Returns an empty string if the key is unusable or too short.
  std::string (*encrypt)(std::string_view public_key_pem, std::string_view bytes);
  std::unique_ptr<TlsSession> (*start_tls)(const TlsSettings& settings);
};

}  // namespace tarn::connector::mysql

// The entry point of libtarn_crypto.so.
extern "C" const tarn::connector::mysql::Crypto* TarnCrypto();
