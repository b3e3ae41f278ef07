#include "connector/mysql/client/crypto.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <system_error>

namespace tarn::connector::mysql {
namespace {

template <typename T, typename Result>
auto Own(T* object, Result (*free)(T*)) {
  return std::unique_ptr<T, Result (*)(T*)>(object, free);
}

unsigned char* Bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

template <const EVP_MD* (*Algorithm)()>
std::string Digest(std::string_view bytes) {
  std::string digest(EVP_MD_get_size(Algorithm()), '\0');
  EVP_Digest(bytes.data(), bytes.size(), Bytes(digest), nullptr, Algorithm(), nullptr);
  return digest;
}

std::string EncryptWithRsa(std::string_view pem, std::string_view bytes) {
  const auto input = Own(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto key = Own(PEM_read_bio_PUBKEY(input.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  if (!key) return "";
  const auto context = Own(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  std::string plain(bytes);
  std::string cipher(EVP_PKEY_get_size(key.get()), '\0');
  size_t size = cipher.size();
  if (EVP_PKEY_encrypt_init(context.get()) <= 0 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) <= 0 ||
      EVP_PKEY_encrypt(context.get(), Bytes(cipher), &size, Bytes(plain), plain.size()) <= 0)
    return "";
  return cipher.substr(0, size);
}

class OpenSslSession final : public TlsSession {
 public:
  explicit OpenSslSession(const TlsSettings& settings) {
    ERR_clear_error();
    const auto context = Own(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    const auto load = [&](const std::string& file, const auto& use) {
      if (error.empty() && !file.empty() && use(context.get(), file.c_str()) != 1)
        error = "cannot use '" + file + "': " + LastError();
    };
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
    SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
    load(settings.authorities_file, SSL_CTX_load_verify_file);
    load(settings.certificate_file, SSL_CTX_use_certificate_chain_file);
    load(settings.key_file, [](SSL_CTX* target, const char* file) {
      return SSL_CTX_use_PrivateKey_file(target, file, SSL_FILETYPE_PEM);
    });
    ssl_.reset(SSL_new(context.get()));
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_verify(ssl_.get(), settings.verifies_issuer ? SSL_VERIFY_PEER : SSL_VERIFY_NONE,
                   nullptr);
    if (settings.verifies_host && SSL_set1_host(ssl_.get(), settings.host.c_str()) != 1)
      error = LastError();
    SSL_set_tlsext_host_name(ssl_.get(), settings.host.c_str());
    SSL_set_connect_state(ssl_.get());
  }

  void Receive(std::string_view bytes) override {
    BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
  }
  std::string TakeOutput() override {
    BIO* output = SSL_get_wbio(ssl_.get());
    std::string bytes(BIO_ctrl_pending(output), '\0');
    BIO_read(output, bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
  }

  bool Handshake() override { return Run(SSL_do_handshake); }
  size_t Decrypt(std::span<char> out) override {
    size_t size = 0;
    Run([&](SSL* ssl) { return SSL_read_ex(ssl, out.data(), out.size(), &size); });
    return size;
  }
  void Encrypt(std::string_view bytes) override {
    size_t size = 0;
    Run([&](SSL* ssl) { return SSL_write_ex(ssl, bytes.data(), bytes.size(), &size); });
  }

 private:
  static std::string LastError() {
    const unsigned long code = ERR_get_error();
    if (ERR_SYSTEM_ERROR(code)) return std::generic_category().message(ERR_GET_REASON(code));
    const char* reason = ERR_reason_error_string(code);
    return reason != nullptr ? reason : "the connection was closed";
  }

  template <typename Step>
  bool Run(const Step& step) {
    if (!error.empty()) return false;
    ERR_clear_error();
    const int result = step(ssl_.get());
    if (result == 1 || SSL_get_error(ssl_.get(), result) == SSL_ERROR_WANT_READ) return result == 1;
    const long verdict = SSL_get_verify_result(ssl_.get());
    error = verdict != X509_V_OK && SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE
                ? std::string("the server's certificate is refused: ") +
                      X509_verify_cert_error_string(verdict)
                : LastError();
    return false;
  }

  std::unique_ptr<SSL, void (*)(SSL*)> ssl_{nullptr, SSL_free};
};

std::unique_ptr<TlsSession> StartTls(const TlsSettings& settings) {
  return std::make_unique<OpenSslSession>(settings);
}

}  // namespace
}  // namespace tarn::connector::mysql

const tarn::connector::mysql::Crypto* TarnCrypto() {
  namespace mysql = tarn::connector::mysql;
  static constexpr mysql::Crypto kFunctions = {.sha1 = mysql::Digest<EVP_sha1>,
                                               .sha256 = mysql::Digest<EVP_sha256>,
                                               .encrypt = mysql::EncryptWithRsa,
                                               .start_tls = mysql::StartTls};
  return &kFunctions;
}
