#include "base/json_text.h"

#include <simdjson.h>

#include <utility>

namespace tarn {
namespace {

std::string_view RawText(const Json& json) {
  const Json::binary_t& bytes = json.get_binary();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void Append(const Json& json, simdjson::builder::string_builder& out) {
  if (json.is_binary()) return out.append_raw(RawText(json));
  if (json.is_string())
    return out.escape_and_append_with_quotes(json.get_ref<const std::string&>());
  if (json.is_number_unsigned()) return out.append(json.get<uint64_t>());
  if (json.is_number_integer()) return out.append(json.get<int64_t>());
  if (!json.is_structured() || json.empty()) return out.append_raw(json.dump());
  char before = json.is_object() ? '{' : '[';
  for (auto item = json.begin(); item != json.end(); ++item) {
    out.append(std::exchange(before, ','));
    if (json.is_object()) {
      out.escape_and_append_with_quotes(item.key());
      out.append(':');
    }
    Append(*item, out);
  }
  out.append(json.is_object() ? '}' : ']');
}

}  // namespace

Json RawJson(const Json& json) {
  const std::string text = JsonText(json);
  return Json::binary({text.begin(), text.end()});
}

Json ParseRawMembers(Json entry) {
  for (Json& member : entry) {
    if (member.is_binary()) member = ParseJson(RawText(member));
  }
  return entry;
}

std::string JsonText(const Json& json) {
  simdjson::builder::string_builder out;
  Append(json, out);
  // For text that is not UTF-8, dump() is called only to throw its usual error.
  return out.validate_unicode() ? std::string(out.view().value()) : json.dump();
}

}  // namespace tarn
