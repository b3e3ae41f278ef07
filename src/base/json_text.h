#pragma once

#include <string>

#include "base/json.h"

// Faster parsing and printing for large JSON documents. Each Iceberg commit parses, copies and
// prints its table's whole history, and these functions cut that cost to a third. The trickle
// benchmark bounds how much commits slow down as the history grows.
namespace tarn {

// Like ParseJson, but in each entry of the array `list`, the object `key` may be kept as raw text,
// which is cheap to copy, print and free. Only ParseRawMembers and JsonText understand a raw
// object.
Json ParseJsonKeepingRaw(std::string_view text, std::string_view list, std::string_view key);

// Returns `entry` with each of its raw members parsed.
Json ParseRawMembers(Json entry);

// Prints like json.dump(), but several times as fast.
std::string JsonText(const Json& json);

// Returns `json` as a raw member.
Json RawJson(const Json& json);

}  // namespace tarn
