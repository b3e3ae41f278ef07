#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "format/table/commit.h"
#include "io/http/network.h"

namespace tarn::catalog::rest {

// Obtains and renews the OAuth2 bearer token of a REST catalog, and redacts the catalog's secrets
// from messages. Thread-safe.
class TokenManager {
 public:
  TokenManager(std::string catalog, table::Properties options);

  // The token to send, which is renewed first if it is near its expiry. Empty if the catalog has
  // neither a 'token' nor a 'credential'.
  std::string Current();
  // Call this after the server has rejected the token `refused`. Returns false if there is no other
  // token to try.
  bool Renew(const std::string& refused);

  // Adds `secret` to the strings that Redact removes.
  void Hide(const std::string& secret);
  std::string Redact(std::string_view text);

 private:
  void Refresh(bool was_refused);
  http::HttpReply RequestToken(const table::Properties& form, const std::string& bearer);
  // Switches to the token in a reply of the token endpoint. Returns false if the reply has no
  // token.
  bool AcceptToken(const http::Reply& reply);
  void Set(std::string token, std::optional<int64_t> life_ms);

  const std::string catalog_;
  const table::Properties options_;
  std::mutex mutex_;
  std::string given_;  // The secret that the option 'token' referred to when last read.
  std::string token_;
  int64_t renew_at_ms_ = 0;
  std::mutex hidden_mutex_;
  std::deque<std::string> hidden_;
};

}  // namespace tarn::catalog::rest
