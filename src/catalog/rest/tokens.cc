#include "catalog/rest/tokens.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "catalog/options.h"
#include "io/http/client.h"

namespace tarn::catalog::rest {
namespace {

constexpr int64_t kMaxSeconds = int64_t{1} << 40;

// Returns an empty object for invalid JSON, because the parser's error could quote a token.
Json ParseQuietly(std::string_view text) {
  try {
    return ParseJson(text);
  } catch (const Error&) {
    return Json::object();
  }
}

std::optional<int64_t> Millis(const Json& object, const char* seconds_key) {
  const auto found = object.find(seconds_key);
  if (found == object.end() || !found->is_number_integer()) return std::nullopt;
  return std::clamp<int64_t>(found->get<int64_t>(), 0, kMaxSeconds) * 1000;
}

// The time until `token` expires. Nothing unless it is a JSON Web Token with an "exp" claim.
std::optional<int64_t> RemainingLifeMs(const std::string& token) {
  std::vector<std::string> parts = Split(token, '.');
  if (parts.size() != 3) return std::nullopt;
  std::string& claims = parts[1];
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  claims.append((4 - claims.size() % 4) % 4, '=');
  const auto end_ms = Millis(ParseQuietly(FromBase64(claims).value_or("")), "exp");
  return end_ms ? std::optional(*end_ms - NowMillis()) : std::nullopt;
}

}  // namespace

TokenManager::TokenManager(std::string catalog, table::Properties options)
    : catalog_(std::move(catalog)), options_(std::move(options)) {}

std::string TokenManager::Current() {
  const std::scoped_lock lock(mutex_);
  if (renew_at_ms_ <= NowMillis()) Refresh(false);
  return token_;
}

bool TokenManager::Renew(const std::string& refused) {
  const std::scoped_lock lock(mutex_);
  if (token_ == refused) Refresh(true);
  return token_ != refused;
}

void TokenManager::Refresh(bool was_refused) {
  if (const std::string given = ReadSecret(options_, "token"); given != given_) {
    Set(given_ = given, std::nullopt);
  } else if (const std::string credential = ReadSecret(options_, "credential");
             !credential.empty()) {
    const size_t colon = credential.find(':');
    table::Properties form = {{"grant_type", "client_credentials"},
                              {"client_secret", credential.substr(colon + 1)}};
    if (colon != std::string::npos) form["client_id"] = credential.substr(0, colon);
    Hide(form["client_secret"]);
    const http::HttpReply reply = RequestToken(form, "");
    if (AcceptToken(reply)) return;
    Fail(http::Retries::IsRetryable(reply) ? sqlstate::kIo : sqlstate::kBadPassword,
         "Catalog {} got no token for its credential: {}", catalog_,
         reply.status == 0 ? reply.message
         : reply.is_ok()   ? "the reply has no access token"
                           : Format("HTTP {} {}", reply.status, Redact(reply.body)));
  } else {
    // Try a token exchange. If that fails, the current token is used until the server rejects it.
    renew_at_ms_ = INT64_MAX;
    if (token_.empty() || was_refused) return;
    AcceptToken(
        RequestToken({{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                      {"subject_token", token_},
                      {"subject_token_type", "urn:ietf:params:oauth:token-type:access_token"}},
                     token_));
  }
}

http::HttpReply TokenManager::RequestToken(const table::Properties& form,
                                           const std::string& bearer) {
  const auto option = [&](const char* key, const std::string& otherwise) {
    return options_.contains(key) ? options_.at(key) : otherwise;
  };
  http::HttpRequest request{"POST",
                            option("oauth2-server-uri", options_.at("uri") + "/v1/oauth/tokens"),
                            {"Content-Type: application/x-www-form-urlencoded"},
                            "scope=" + http::PercentEncode(option("scope", "catalog"))};
  if (!bearer.empty()) request.headers.push_back("Authorization: Bearer " + bearer);
  for (const auto& [key, value] : form)
    request.body += "&" + key + "=" + http::PercentEncode(value);
  for (http::Retries retries;;) {
    http::HttpReply reply = http::Send(request);
    if (!http::Retries::IsRetryable(reply) || !retries.Wait(reply)) return reply;
  }
}

bool TokenManager::AcceptToken(const http::Reply& reply) {
  const Json grant = ParseQuietly(reply.body);
  const auto token = grant.find("access_token");
  if (!reply.is_ok() || token == grant.end() || !token->is_string()) return false;
  Set(token->get<std::string>(), Millis(grant, "expires_in"));
  return true;
}

void TokenManager::Set(std::string token, std::optional<int64_t> life_ms) {
  Hide(token);
  if (!life_ms) life_ms = RemainingLifeMs(token);
  renew_at_ms_ = life_ms ? NowMillis() + *life_ms / 4 * 3 : INT64_MAX;
  token_ = std::move(token);
}

void TokenManager::Hide(const std::string& secret) {
  constexpr size_t kMaxHidden = 256;  // Older secrets have long expired.
  const std::scoped_lock lock(hidden_mutex_);
  std::erase(hidden_, secret);
  hidden_.push_back(secret);
  if (hidden_.size() > kMaxHidden) hidden_.pop_front();
}

std::string TokenManager::Redact(std::string_view text) {
  const std::scoped_lock lock(hidden_mutex_);
  return http::Redact(text, std::vector(hidden_.begin(), hidden_.end()));
}

}  // namespace tarn::catalog::rest
