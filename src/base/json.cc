#include "base/json.h"

#include <type_traits>
#include <utility>

#include "base/limits.h"
#include "base/text.h"

namespace tarn {
namespace {

// Copying and printing a document recurse, so its depth is bounded before it is parsed.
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

Json ParseJson(std::string_view text) {
  CheckDepth(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    Fail(sqlstate::kCorrupt, "its JSON is malformed at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    Fail(sqlstate::kCorrupt, "its JSON holds a number that is out of range");
  }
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

bool IsJsonText(const std::string& text) {
  const auto dump = [&](Json::error_handler_t handler) {
    return Json(text).dump(-1, ' ', false, handler);
  };
  return dump(Json::error_handler_t::ignore) == dump(Json::error_handler_t::replace);
}

const Json& ArrayMember(const Json& object, std::string_view key) {
  static const Json kEmpty = Json::array();
  const Json* member = FindMember(object, key);
  if (member == nullptr) return kEmpty;
  if (!member->is_array()) FailValue(*member, key);
  return *member;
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
