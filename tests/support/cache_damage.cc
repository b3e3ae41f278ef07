#include "support/cache_damage.h"

#include "io/storage/local/cache.h"
#include "support/workspace.h"

namespace tarn::test {
namespace {

std::filesystem::path CacheFolder() {
  return std::filesystem::path("warehouse") / storage::kCacheFolder;
}

}  // namespace

std::vector<std::string> CachedFiles(const std::string& prefix) {
  std::vector<std::string> paths;
  for (const std::filesystem::path path : FilesUnder(CacheFolder())) {
    // The files that have an extension are only notes.
    if (!path.has_extension() && path.filename().string().starts_with(prefix))
      paths.push_back(path);
  }
  return paths;
}

size_t DamageCache(CacheDamage damage, int percent) {
  using enum CacheDamage;
  if (damage == kNone) return 0;
  const std::vector<std::string> paths = CachedFiles();
  if (damage == kRemoved) {
    std::filesystem::remove_all(CacheFolder());
    return paths.size();
  }
  std::string previous = paths.empty() ? "" : ReadFile(paths.back());
  for (const std::string& path : paths) {
    if (damage == kReplaced) {
      std::filesystem::remove(path);
      std::filesystem::create_directory(path);
      continue;
    }
    std::string bytes = ReadFile(path);
    const size_t at = bytes.size() * percent / 100;
    if (damage == kFlipped && at < bytes.size()) bytes[at] ^= 4;
    if (damage == kTruncated) bytes.resize(at);
    if (damage == kZeroed) std::fill_n(&bytes[at], std::min<size_t>(64, bytes.size() - at), '\0');
    if (damage == kSwapped) std::swap(bytes, previous);
    WriteFile(path, bytes);
  }
  return paths.size();
}

}  // namespace tarn::test
