#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

#include "base/error.h"

// Parses and reads small JSON documents, such as table metadata, Avro schemas and flow state. A
// member that is null counts as absent. A value of the wrong type fails with kCorrupt.
namespace tarn {

using Json = nlohmann::ordered_json;

// Fails on bad syntax, and on nesting deeper than limits::kMetadataJsonDepth.
Json ParseJson(std::string_view text);

// Reads only chosen scalars from `text`. `wanted` is a template of nested objects: each of its
// leaves is set to the scalar at the same path in `text`, or to null if there is no such scalar.
// Returns false if the fast parser refuses `text`, which ParseJson may still be able to read.
//
// This takes a third of the time of ParseJson. The plan benchmark calls it for each of 100,000
// files in a Delta checkpoint, and would take a quarter longer if their statistics were parsed
// whole.
bool ExtractJsonScalars(std::string_view text, Json& wanted);

// The member `key`, or nullptr if it is absent or null.
const Json* FindMember(const Json& object, std::string_view key);

// The member `key`. Fails if it is absent.
const Json& Member(const Json& object, std::string_view key);

// The array `key`, empty if absent.
const Json& ArrayMember(const Json& object, std::string_view key);

// The entry of the array `list` whose `key` is `id`, or nullptr.
const Json* FindEntry(const Json& object, std::string_view list, std::string_view key,
                      const Json& id);

// The object `key` with its values as text, empty if absent.
std::map<std::string, std::string> StringMap(const Json& object, std::string_view key);

// Converts `value` to T, which is bool, int, int64_t or std::string. Fails if the value has another
// type or is out of range. `what` names the value in the error.
template <typename T>
T As(const Json& value, std::string_view what);

// The member `key` as a T. Fails if it is absent.
template <typename T>
T Get(const Json& object, std::string_view key) {
  return As<T>(Member(object, key), key);
}

template <typename T>
std::optional<T> GetOptional(const Json& object, std::string_view key) {
  const Json* member = FindMember(object, key);
  return member == nullptr ? std::nullopt : std::optional(As<T>(*member, key));
}

}  // namespace tarn
