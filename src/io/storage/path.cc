#include "io/storage/path.h"

namespace tarn::storage {
namespace {

std::string_view WithoutLastSlashes(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

}  // namespace

std::string JoinPath(std::string_view folder, std::string_view name) {
  if (folder.empty()) return std::string(name);
  return std::string(WithoutLastSlashes(folder)) + "/" + std::string(name);
}

std::string_view FileName(std::string_view path) {
  path = WithoutLastSlashes(path);
  return path.substr(path.rfind('/') + 1);
}

std::string_view Parent(std::string_view path) {
  const size_t slash = WithoutLastSlashes(path).rfind('/');
  if (slash == std::string_view::npos) return "";
  return path.substr(0, slash == 0 ? 1 : slash);
}

std::string_view RemoteScheme(std::string_view path) {
  const size_t colon = path.find("://");
  if (colon == std::string_view::npos || colon > path.find('/')) return "";
  const std::string_view scheme = path.substr(0, colon);
  return scheme == "file" ? "" : scheme;
}

bool IsS3(std::string_view path) {
  return path.starts_with("s3://") || path.starts_with("s3a://") || path.starts_with("s3n://");
}

std::string PlainS3Path(std::string_view path) {
  return "s3" + std::string(WithoutLastSlashes(path.substr(path.find(':'))));
}

std::string_view WithoutFileScheme(std::string_view path) {
  if (path.starts_with("file://")) return path.substr(7);
  return path.starts_with("file:") ? path.substr(5) : path;
}

std::optional<std::string_view> Beneath(std::string_view path, std::string_view folder) {
  const auto bare = [](std::string_view any) {
    return IsS3(any) ? any.substr(any.find(':')) : WithoutFileScheme(any);
  };
  path = bare(path);
  folder = WithoutLastSlashes(bare(folder));
  if (!path.starts_with(folder)) return std::nullopt;
  path.remove_prefix(folder.size());
  if (!path.empty() && !path.starts_with('/')) return std::nullopt;
  return path;
}

bool IsInside(std::string_view path, std::string_view folder) {
  const auto rest = Beneath(path, folder);
  return rest && rest->find("/../") == std::string_view::npos && !rest->ends_with("/..");
}

}  // namespace tarn::storage
