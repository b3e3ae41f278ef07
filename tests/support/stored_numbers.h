#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace tarn::test {

// Returns a copy of a file in which one number is replaced by the argument.
using NumberEdit = std::function<std::string(int64_t)>;

// An edit for each integer of a JSON or Avro file, keyed by the name of its member or field. If a
// name repeats, its last integer is used. Integers inside JSON strings count too, because Delta's
// statistics and all table properties are stored as strings.
std::map<std::string, NumberEdit> NumbersIn(const std::string& file);

// Rewrites an Avro file that Tarn wrote without compression.
std::string Uncompressed(const std::string& file);

}  // namespace tarn::test
