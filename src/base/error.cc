#include "base/error.h"

#include <fmt/format.h>

namespace tarn {

std::string FormatArgs(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

void FailInFile(const Error& error, std::string_view path) {
  const auto* named = dynamic_cast<const FileError*>(&error);
  if (named != nullptr && named->path().starts_with(path)) throw *named;
  if (dynamic_cast<const MalformedVariant*>(&error) != nullptr)
    FailOnFile(error.sqlstate(), path, "{}, in '{}'", error.message(), path);
  FailOnFile(error.sqlstate(), path, "Cannot read '{}': {}", path, error.message());
}

}  // namespace tarn
