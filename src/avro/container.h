#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "avro/encoding.h"

// Avro object container files.
namespace tarn::avro {

using Metadata = std::map<std::string, std::string>;

// Calls `visit` on each value in `file`, which must consume it. Reads the codecs null, deflate,
// snappy and zstandard.
void ReadContainer(std::string_view file, const std::function<void(Datum&)>& visit);

// A deflated file of `count` values; encode(i, encoder) writes the i-th.
std::string WriteContainer(const std::string& schema, Metadata metadata, size_t count,
                           const std::function<void(size_t, Encoder&)>& encode);

}  // namespace tarn::avro
