#include "io/http/client.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/error.h"
#include "base/ids.h"
#include "base/module.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::http {
namespace {

Network& TheNetwork() {
  static Network& network = *reinterpret_cast<decltype(&TarnNetwork)>(
      LoadModule("libtarn_transport.so", "TarnNetwork", "network library"))();
  return network;
}

// The positive value of the environment variable `name`, or `fallback` if the variable is not set.
int64_t EnvironmentSetting(const char* name, std::optional<int64_t> (*parse)(std::string_view),
                           const char* example, int64_t fallback) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return fallback;
  if (const auto value = parse(text); value && *value > 0) return *value;
  Fail(sqlstate::kBadParameter, "{} is '{}', but should be like {}", name, Excerpt(text), example);
}

int64_t TimeoutMs() {
  return EnvironmentSetting("TARN_NETWORK_TIMEOUT", ParseDuration, "30s", 30'000);
}

}  // namespace

HttpReply Send(const HttpRequest& request) { return TheNetwork().Send(request, TimeoutMs()); }

S3Reply Send(const S3Access& access, const S3Request& request) {
  return TheNetwork().Send(access, request, TimeoutMs());
}

bool Retries::Wait(const Reply& reply) {
  constexpr int64_t kMaxWaitMs = 20'000;
  if (attempts_ >= EnvironmentSetting("TARN_NETWORK_ATTEMPTS", ParseInteger, "8", 8)) return false;
  const int64_t ceiling_ms = std::min(int64_t{50} << std::min(attempts_++, 10), kMaxWaitMs);
  int64_t wait_ms = ceiling_ms / 2 + RandomPositive() % (ceiling_ms / 2);
  if (const auto asked = reply.headers.find("retry-after"); asked != reply.headers.end()) {
    const int64_t seconds = ParseInteger(asked->second).value_or(0);
    wait_ms = std::max(wait_ms, std::clamp<int64_t>(seconds, 0, kMaxWaitMs / 1000) * 1000);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(wait_ms));
  return true;
}

std::string Redact(std::string_view text, std::span<const std::string> secrets) {
  constexpr std::string_view kStars = "***";
  constexpr size_t kMaxCharacters = 500;
  std::string shown(text);
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    for (const std::string& form : {secret, PercentEncode(secret)}) {
      for (size_t at = 0; (at = shown.find(form, at)) != std::string::npos; at += kStars.size())
        shown.replace(at, form.size(), kStars);
    }
  }
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, ' ');
  return std::string(Trim(FirstCharacters(AsText(shown), kMaxCharacters)));
}

std::string PercentEncode(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool is_plain =
        (c < 128 && std::isalnum(c) != 0) || c == '-' || c == '.' || c == '_' || c == '~';
    encoded += is_plain ? std::string(1, c) : Format("%{:02X}", c);
  }
  return encoded;
}

}  // namespace tarn::http
