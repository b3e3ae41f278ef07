#pragma once

#include <cstdio>
#include <string>

// Whole texts, without any byte order mark.
namespace tarn::cli {

std::string ReadFile(const std::string& path);
std::string ReadAll(std::FILE* file, const std::string& name);

}  // namespace tarn::cli
