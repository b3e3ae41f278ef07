#pragma once

#include <cstdio>
#include <string>

// Reads text files whole, without any byte order mark. A failed read is an error.
namespace tarn::cli {

std::string ReadFile(const std::string& path);
// `name` describes the file in an error message.
std::string ReadAll(std::FILE* file, const std::string& name);

}  // namespace tarn::cli
