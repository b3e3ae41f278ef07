#include "frontend/cli/input.h"

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "base/error.h"

namespace tarn::cli {

std::string ReadFile(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  return ReadAll(file.get(), "'" + path + "'");
}

std::string ReadAll(std::FILE* file, const std::string& name) {
  std::string text;
  std::array<char, size_t{64} << 10> buffer{};
  while (file != nullptr && std::ferror(file) == 0 && std::feof(file) == 0) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file));
  }
  if (file == nullptr || std::ferror(file) != 0) {
    Fail(sqlstate::kIo, "Cannot read {}: {}", name, std::generic_category().message(errno));
  }
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

}  // namespace tarn::cli
