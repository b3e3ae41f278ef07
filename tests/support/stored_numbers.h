#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace tarn::test {

// Gives a file with another value in one place.
using NumberEdit = std::function<std::string(int64_t)>;

// The whole numbers of a JSON or an Avro file, by the name of their member or field; of several,
// the last. Those inside JSON's strings count too, as Delta's statistics and all properties are.
std::map<std::string, NumberEdit> NumbersIn(const std::string& file);

// An Avro file that we wrote, without its compression.
std::string Uncompressed(const std::string& file);

}  // namespace tarn::test
