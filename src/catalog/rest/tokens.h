#pragma once

#include <deque>
#include <mutex>
#include <string>

#include "format/table/commit.h"
#include "io/http/network.h"

namespace tarn::catalog::rest {

// The bearer token of a catalog's requests, kept fresh. Thread-safe.
class Tokens {
 public:
  Tokens(std::string catalog, table::Properties options);

  // Empty if the catalog has neither a 'token' nor a 'credential'.
  std::string Current();
  // After `refused` was turned down. False if there is no other to try.
  bool Renew(const std::string& refused);

  // From now on Redact removes this too.
  void Hide(const std::string& secret);
  std::string Redact(std::string_view text);

 private:
  void Refresh(bool was_refused);
  http::HttpReply Ask(const table::Properties& form, const std::string& bearer);
  bool Take(const http::Reply& reply);
  void Set(std::string token, std::optional<int64_t> life_ms);

  const std::string catalog_;
  const table::Properties options_;
  std::mutex mutex_;
  std::string given_;  // what the option 'token' last led to
  std::string token_;
  int64_t renew_at_ms_ = 0;
  std::mutex hidden_mutex_;
  std::deque<std::string> hidden_;
};

}  // namespace tarn::catalog::rest
