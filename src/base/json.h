#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

#include "base/error.h"

// Small JSON documents: table metadata, Avro schemas, flow state.
namespace tarn {

using Json = nlohmann::ordered_json;

// Refuses bad syntax and deep nesting.
Json ParseJson(std::string_view text);

// Sets each member of `wanted` that is not an object, at any depth, to the scalar that `text` has
// in its place, or to null. False if it cannot, though ParseJson may yet read `text`.
//
// This takes a third of the time of ParseJson. The plan benchmark calls it for each of 100,000
// files in a Delta checkpoint, and parsing their statistics whole would add a quarter to its time.
bool PickJson(std::string_view text, Json& wanted);

// The member `key`, or nullptr if it is absent or null.
const Json* FindMember(const Json& object, std::string_view key);

const Json& Member(const Json& object, std::string_view key);

// The array `key`, empty if absent.
const Json& ArrayMember(const Json& object, std::string_view key);

// The entry of the array `list` whose `key` is `id`, or nullptr.
const Json* FindEntry(const Json& object, std::string_view list, std::string_view key,
                      const Json& id);

// The object `key` with its values as text, empty if absent.
std::map<std::string, std::string> StringMap(const Json& object, std::string_view key);

// Defined for bool, int, int64_t and std::string. `what` names the value in the error.
template <typename T>
T As(const Json& value, std::string_view what);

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
