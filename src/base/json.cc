#include "base/json.h"

#include <simdjson.h>
#include <algorithm>
#include <array>
#include <span>
#include <type_traits>
#include <utility>

#include "base/json_text.h"
#include "base/limits.h"
#include "base/text.h"

namespace tarn {
namespace {

// Copying and printing a document are recursive, so the depth is checked before parsing.
void CheckDepth(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      if (c == '\\') ++i;
    } else if (c == '}' || c == ']') {
      --depth;
    } else if ((c == '{' || c == '[') && ++depth > limits::kMetadataJsonDepth) {
      Fail(sqlstate::kLimit, "its JSON nests deeper than {} levels", limits::kMetadataJsonDepth);
    }
  }
}

namespace dom = simdjson::dom;

// Parses with simdjson, which is four times as fast as Json::parse. The trickle benchmark needs
// that speed for long table histories. Returns nothing for bad JSON, and for integers wider than 64
// bits.
std::optional<dom::element> ParseQuickly(std::string_view text, dom::parser& parser) {
  constexpr size_t kMinCapacity = 4096;
  dom::element root;
  if (parser.capacity() < text.size() &&
      parser.allocate(std::max(text.size(), kMinCapacity), limits::kMetadataJsonDepth) != 0) {
    return std::nullopt;
  }
  if (text.empty() || parser.parse(text.data(), text.size()).get(root) != 0) return std::nullopt;
  return root;
}

// Calls `use` with a parser. Each thread reuses one parser for small texts, since making a parser
// costs more than parsing such a text.
template <typename Use>
auto WithParser(size_t text_bytes, const Use& use) {
  constexpr size_t kMaxReusedBytes = size_t{64} << 10;
  thread_local dom::parser reused;
  if (text_bytes <= kMaxReusedBytes) return use(reused);
  dom::parser parser;
  return use(parser);
}

// `raw_path` holds the keys that lead, through any arrays, to the objects to keep as raw text.
Json ToJson(dom::element element, std::span<const std::string_view> raw_path = {}) {
  switch (element.type()) {
    case dom::element_type::OBJECT: {
      const dom::object source = element;
      Json object = Json::object();
      auto& members = object.get_ref<Json::object_t&>();
      members.reserve(source.size());  // Growing would copy every value: the keys are const.
      for (const auto [key, value] : source) {
        if (raw_path.empty() || key != raw_path.front()) {
          members[key] = ToJson(value);
        } else if (raw_path.size() > 1 || !value.is_object()) {
          members[key] = ToJson(value, raw_path.subspan(1));
        } else {
          const std::string text = simdjson::minify(value);
          members[key] = Json::binary({text.begin(), text.end()});
        }
      }
      return object;
    }
    case dom::element_type::ARRAY: {
      Json array = Json::array();
      for (const dom::element item : dom::array(element)) array.push_back(ToJson(item, raw_path));
      return array;
    }
    case dom::element_type::STRING:
      return std::string_view(element);
    case dom::element_type::INT64:
    case dom::element_type::UINT64:
      return element.is_uint64() ? Json(uint64_t(element)) : Json(int64_t(element));
    case dom::element_type::DOUBLE:
      return double(element);
    case dom::element_type::BOOL:
      return bool(element);
    default:
      return nullptr;
  }
}

Json Parse(std::string_view text, std::span<const std::string_view> raw_path) {
  std::optional<Json> parsed = WithParser(text.size(), [&](dom::parser& parser) {
    const std::optional<dom::element> root = ParseQuickly(text, parser);
    return root ? std::optional<Json>(std::in_place, ToJson(*root, raw_path)) : std::nullopt;
  });
  if (parsed) return std::move(*parsed);
  // Fall back to Json::parse. simdjson refuses some integers wider than 64 bits even when asked to
  // keep them as text, and the statistics of a Delta DECIMAL column hold such integers. Json::parse
  // also reports where an error is.
  CheckDepth(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    Fail(sqlstate::kCorrupt, "its JSON is malformed at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    Fail(sqlstate::kCorrupt, "its JSON holds a number that is out of range");
  }
}

void ExtractScalars(std::optional<dom::element> source, Json& wanted) {
  if (!wanted.is_object()) {
    wanted = source && !source->is_object() && !source->is_array() ? ToJson(*source) : Json();
    return;
  }
  for (auto& [key, member] : wanted.get_ref<Json::object_t&>()) {
    dom::element found;
    const bool is_found = source && source->at_key(key).get(found) == 0;
    ExtractScalars(is_found ? std::optional(found) : std::nullopt, member);
  }
}

template <typename T>
bool Holds(const Json& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value.is_boolean();
  } else if constexpr (std::is_integral_v<T>) {
    if (value.is_number_unsigned()) return std::in_range<T>(value.get<uint64_t>());
    return value.is_number_integer() && std::in_range<T>(value.get<int64_t>());
  } else {
    return value.is_string();
  }
}

[[noreturn]] void FailValue(const Json& value, std::string_view what) {
  Fail(sqlstate::kCorrupt, "'{}' cannot be {}", what, Excerpt(value.dump()));
}

}  // namespace

bool ExtractJsonScalars(std::string_view text, Json& wanted) {
  return WithParser(text.size(), [&](dom::parser& parser) {
    const std::optional<dom::element> root = ParseQuickly(text, parser);
    if (root) ExtractScalars(root, wanted);
    return root.has_value();
  });
}

Json ParseJson(std::string_view text) { return Parse(text, {}); }

Json ParseJsonKeepingRaw(std::string_view text, std::string_view list, std::string_view key) {
  return Parse(text, std::array{list, key});
}

const Json* FindMember(const Json& object, std::string_view key) {
  const auto member = object.find(key);
  return member == object.end() || member->is_null() ? nullptr : &*member;
}

const Json& Member(const Json& object, std::string_view key) {
  const Json* member = FindMember(object, key);
  if (member == nullptr) Fail(sqlstate::kCorrupt, "'{}' is missing", key);
  return *member;
}

std::map<std::string, std::string> StringMap(const Json& object, std::string_view key) {
  std::map<std::string, std::string> map;
  if (const Json* members = FindMember(object, key)) {
    for (const auto& [name, value] : members->items()) {
      map[name] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return map;
}

const Json& ArrayMember(const Json& object, std::string_view key) {
  static const Json kEmpty = Json::array();
  const Json* member = FindMember(object, key);
  if (member == nullptr) return kEmpty;
  if (!member->is_array()) FailValue(*member, key);
  return *member;
}

const Json* FindEntry(const Json& object, std::string_view list, std::string_view key,
                      const Json& id) {
  for (const Json& entry : ArrayMember(object, list)) {
    if (Member(entry, key) == id) return &entry;
  }
  return nullptr;
}

template <typename T>
T As(const Json& value, std::string_view what) {
  if (!Holds<T>(value)) FailValue(value, what);
  return value.get<T>();
}
template bool As(const Json&, std::string_view);
template int As(const Json&, std::string_view);
template int64_t As(const Json&, std::string_view);
template std::string As(const Json&, std::string_view);

}  // namespace tarn
