#include "frontend/server/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <system_error>

#include "base/error.h"

namespace tarn::server {
namespace {

void Check(bool is_done, const char* what, const std::string& file) {
  if (is_done) return;
  const auto error = ERR_get_error();
  const char* reason = ERR_reason_error_string(error);
  Fail(sqlstate::kBadParameter, "Cannot use '{}' as the TLS {}: {}", file, what,
       ERR_SYSTEM_ERROR(error) ? std::generic_category().message(ERR_GET_REASON(error))
       : reason != nullptr     ? reason
                               : "it is not valid");
}

std::string CertificateHash(X509* certificate) {
  int digest = NID_undef;
  X509_get_signature_info(certificate, &digest, nullptr, nullptr, nullptr);
  if (digest == NID_md5 || digest == NID_sha1) digest = NID_sha256;
  const EVP_MD* method = EVP_get_digestbynid(digest);
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (method == nullptr || X509_digest(certificate, method, hash.data(), &size) != 1) return "";
  return {hash.begin(), hash.begin() + size};
}

}  // namespace

Tls::Tls(const std::string& certificate_file, const std::string& key_file)
    : context_(SSL_CTX_new(TLS_server_method()), SSL_CTX_free) {
  Check(context_ != nullptr, "certificate", certificate_file);
  SSL_CTX_set_min_proto_version(context(), TLS1_2_VERSION);
  SSL_CTX_set_options(context(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  // An encrypted key must be an error, rather than a prompt that nobody would see.
  SSL_CTX_set_default_passwd_cb(context(), [](char*, int, int, void*) { return 0; });
  Check(SSL_CTX_use_certificate_chain_file(context(), certificate_file.c_str()) == 1, "certificate",
        certificate_file);
  Check(SSL_CTX_use_PrivateKey_file(context(), key_file.c_str(), SSL_FILETYPE_PEM) == 1 &&
            SSL_CTX_check_private_key(context()) == 1,
        "key", key_file);
  certificate_hash_ = CertificateHash(SSL_CTX_get0_certificate(context()));
}

}  // namespace tarn::server
