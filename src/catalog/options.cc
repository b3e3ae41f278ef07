#include "catalog/options.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "format/table/properties.h"
#include "io/storage/local/store.h"

namespace tarn::catalog {
namespace {

constexpr std::string_view kFromVariable = "env:";
constexpr std::string_view kFromFile = "file:";
constexpr std::array kSecrets = {"token", "credential", "s3.secret-access-key", "s3.session-token"};

bool IsReference(std::string_view value) {
  return value.starts_with(kFromVariable) || value.starts_with(kFromFile);
}

// 's3.sse.key' is a secret only with a customer-provided key. Otherwise it is the name of a key.
bool IsSecret(const table::Properties& options, const std::string& key) {
  if (key.ends_with("password")) return true;  // Only replicas and topics have such options.
  if (key != "s3.sse.key") return std::ranges::count(kSecrets, key) > 0;
  return options.contains("s3.sse.type") && EqualsFolded(options.at("s3.sse.type"), "custom");
}

}  // namespace

std::vector<std::string> KnownOptions() {
  std::vector<std::string> keys = {"type",
                                   "uri",
                                   "warehouse",
                                   "name",
                                   "prefix",
                                   "oauth2-server-uri",
                                   "scope",
                                   "client.region",
                                   "s3.path-style-access",
                                   "s3.endpoint",
                                   "s3.sse.type",
                                   "s3.sse.key",
                                   "s3.delete-enabled",
                                   "s3.access-key-id"};
  keys.insert(keys.end(), kSecrets.begin(), kSecrets.end());
  return keys;
}

void NormalizeSecrets(table::Properties& options,
                      const std::function<std::string(const std::string&)>& resolve) {
  for (auto& [key, value] : options) {
    if (IsSecret(options, key) && !IsReference(value)) {
      Fail(sqlstate::kBadParameter,
           "The option '{}' is a secret, and Tarn stores none. Say where it is: 'env:NAME' or "
           "'file:PATH'.",
           key);
    }
    const bool may_refer = IsSecret(options, key) || key == "s3.access-key-id";
    if (may_refer && value.starts_with(kFromFile) && value != kFromFile)
      value = Format("{}{}", kFromFile,
                     std::filesystem::absolute(resolve(value.substr(kFromFile.size()))).string());
  }
  // Refuses a value that is not a boolean.
  table::FlagProperty(options, "s3.delete-enabled", true);
  if (options.contains("s3.access-key-id") != options.contains("s3.secret-access-key")) {
    Fail(sqlstate::kBadParameter,
         "The options 's3.access-key-id' and 's3.secret-access-key' go together");
  }
}

std::string ReadSecret(const table::Properties& options, const std::string& key) {
  const auto option = options.find(key);
  if (option == options.end()) return "";
  const std::string& reference = option->second;
  if (!IsReference(reference)) return reference;
  std::string text;
  if (reference.starts_with(kFromFile)) {
    text = storage::MakeLocalStore()->ReadWhole(reference.substr(kFromFile.size()));
  } else if (const char* value = std::getenv(reference.c_str() + kFromVariable.size())) {
    text = value;
  }
  const std::string secret(Trim(text));
  if (secret.empty() || HasControlCharacter(secret)) {
    Fail(sqlstate::kBadParameter,
         "The option '{}' is to come from {}, which does not hold one line", key,
         Excerpt(reference));
  }
  return secret;
}

table::Properties StorageSettings(const table::Properties& options) {
  table::Properties settings;
  for (const auto& [key, value] : options) {
    if (key.starts_with("s3.") || key == "client.region") settings[key] = ReadSecret(options, key);
  }
  return settings;
}

void CheckUrl(std::string_view key, std::string_view url) {
  const bool is_plain = std::ranges::none_of(
      url, [](unsigned char c) { return c <= ' ' || c == '@' || c == '?' || c == '#'; });
  if (is_plain && (url.starts_with("http://") || url.starts_with("https://"))) return;
  // The message leaves out the URL, which may hold a password.
  Fail(sqlstate::kBadParameter,
       "The option '{}' must be like https://host:port/path, with no user, password or query", key);
}

}  // namespace tarn::catalog
