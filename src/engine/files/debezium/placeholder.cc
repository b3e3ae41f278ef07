#include "engine/files/debezium/placeholder.h"

#include <duckdb/common/crypto/md5.hpp>
#include <duckdb/common/types/blob.hpp>
#include <ranges>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/duck/duckdb.h"

namespace tarn::files::debezium {
namespace {

// The UUID that Java's UUID.nameUUIDFromBytes gives: the MD5, with the bits of UUID version 3.
std::string UuidOf(const std::string& bytes) {
  std::array<dd::data_t, dd::MD5Context::MD5_HASH_LENGTH_BINARY> hash{};
  dd::MD5Context md5;
  md5.Add(bytes);
  md5.Finish(hash.data());
  hash[6] = (hash[6] & 0x0F) | 0x30;
  hash[8] = (hash[8] & 0x3F) | 0x80;
  return FormatUuid(std::string(hash.begin(), hash.end()));
}

std::string Dump(const Json& value, bool as_ascii = false) {
  return value.dump(-1, ' ', as_ascii, Json::error_handler_t::replace);
}

bool IsNoSpace(char c) { return static_cast<uint8_t>(c) > ' '; }

}  // namespace

Placeholder::Placeholder(const std::string& setting) {
  constexpr std::string_view kHex = "hex:";
  const std::optional<std::string> given =
      setting.starts_with(kHex) ? FromHex(setting.substr(kHex.size())) : setting;
  if (!given || given->empty()) {
    Fail(sqlstate::kBadParameter,
         "The 'unavailable_value' must be some text, or hex: followed by bytes, not '{}'",
         Excerpt(setting));
  }
  const std::string& text = *given;
  const std::string base64 = ToBase64(text);
  const Json hstore = {{text, text}};
  const std::vector<int8_t> numbers(text.begin(), text.end());
  const Json forms = {text,
                      base64,
                      ToHex(text),
                      Dump(hstore),
                      hstore,
                      numbers,
                      Json::array({text}),
                      Json::array({base64}),
                      Json::array({ToHex(text)}),
                      Json::array({UuidOf(text)})};
  for (const Json& form : forms) {
    auto& known = form.is_string() ? strings_ : containers_;
    for (const bool as_ascii : {false, true}) {
      std::string json = Dump(form, as_ascii);
      if (!form.is_string()) std::erase_if(json, std::not_fn(IsNoSpace));
      if (std::ranges::count(known, json) == 0) known.push_back(std::move(json));
    }
  }
}

bool Placeholder::Is(std::string_view json) const {
  if (json.starts_with('"')) return std::ranges::find(strings_, json) != strings_.end();
  if (!json.starts_with('[') && !json.starts_with('{')) return false;
  return std::ranges::any_of(containers_, [&](const std::string& form) {
    return std::ranges::equal(json | std::views::filter(IsNoSpace), form);
  });
}

}  // namespace tarn::files::debezium
