#pragma once

#include <string>

#include "base/json.h"

// Each Iceberg commit parses, copies and prints the whole history of its table. The trickle
// benchmark bounds how much commits slow down as that grows, and these functions cut that cost to
// a third.
namespace tarn {

// As ParseJson, but may seal the object `key` of each entry of the array `list`. A sealed object
// stays text, and so costs little to copy, print and free. Only Unsealed and JsonText understand
// it.
Json ParseJsonSealing(std::string_view text, std::string_view list, std::string_view key);

// `entry`, with its sealed members parsed.
Json Unsealed(Json entry);

// As json.dump(), which takes several times as long.
std::string JsonText(const Json& json);

}  // namespace tarn
