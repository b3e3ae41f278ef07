#include "pipeline/sources/files/moved_files.h"

#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "io/storage/path.h"
#include "pipeline/sources/files/growing_file.h"

namespace tarn::pipeline {
namespace {

class Finder {
 public:
  Finder(storage::ObjectStore& store, const IsListed& is_listed, bool has_new_sources)
      : store_(store), is_listed_(is_listed), has_new_sources_(has_new_sources) {}

  // `candidates` are entries that have the file's size, or that belong to growing files.
  std::optional<SeenFile> Find(const storage::FileStatus& file,
                               std::span<const SeenFiles::value_type* const> candidates) const {
    std::optional<SeenFile> moved;
    std::optional<std::string> lookalike;
    for (const SeenFiles::value_type* candidate : candidates) {
      const auto& [path, seen_file] = *candidate;
      // A file that gave no rows may give some under other key=value folders.
      const bool compares_keys = !has_new_sources_ || seen_file.is_passed;
      if (path == file.path || (compares_keys && KeyFolders(path) != KeyFolders(file.path)))
        continue;
      const bool has_name = storage::FileName(path) == storage::FileName(file.path);
      if (IsSameFile(file, seen_file, has_name)) {
        // While the file that was read is still in its place, `file` is a copy, and so is new.
        if (IsInPlace(path, seen_file)) return std::nullopt;
        moved = seen_file;
      } else if (has_new_sources_ && has_name && file.size_bytes == seen_file.size_bytes &&
                 !is_listed_(path)) {
        lookalike = path;
      }
    }
    if (moved || !lookalike) return moved;
    Fail(
        sqlstate::kBadState,
        "The flow's path has changed, and '{}' looks like a copy of '{}', which it has read. If it "
        "is, give it the same modified time, as cp -p does. If not, rename it.",
        file.path, *lookalike);
  }

 private:
  // A move on a disk keeps the modified time. In an object store a move is a copy, which keeps the
  // ETag.
  bool IsSameFile(const storage::FileStatus& file, const SeenFile& seen_file, bool has_name) const {
    if (seen_file.tail) return has_name && HasOnlyGrown(*store_.Open(file.path), seen_file);
    if (!seen_file.etag.empty() && !file.etag.empty())
      return has_name && file.etag == seen_file.etag;
    if (file.modified_ms != seen_file.modified_ms) return false;
    return seen_file.checksum
               ? ChecksumOfEnds(*store_.Open(file.path), file.size_bytes) == seen_file.checksum
               : has_name;
  }

  // A listing may have met a file both before and after its move.
  bool IsInPlace(const std::string& path, const SeenFile& seen_file) const {
    if (!is_listed_(path)) return false;
    const std::optional<storage::FileStatus> now = store_.Stat(path);
    return now && (seen_file.tail ? HasOnlyGrown(*store_.Open(path), seen_file)
                                  : IsUnchanged(*now, seen_file));
  }

  storage::ObjectStore& store_;
  const IsListed& is_listed_;
  bool has_new_sources_;
};

}  // namespace

bool IsUnchanged(const storage::FileStatus& file, const SeenFile& seen_file) {
  if (file.size_bytes != seen_file.size_bytes) return false;
  return seen_file.etag.empty() || file.etag.empty() ? file.modified_ms == seen_file.modified_ms
                                                     : file.etag == seen_file.etag;
}

std::string KeyFolders(const std::string& path) {
  std::vector<std::string> folders = Split(storage::Parent(path), '/');
  std::erase_if(folders,
                [](const std::string& folder) { return folder.find('=') == std::string::npos; });
  return Join(folders, "/");
}

SeenFiles FindResembling(const SeenFileLog& log,
                         std::span<const storage::FileStatus* const> unread) {
  if (unread.empty() || log.size() == 0) return {};
  std::unordered_set<uint64_t> sizes;
  std::unordered_set<int64_t> times;
  std::unordered_set<std::string_view> names;
  for (const storage::FileStatus* file : unread) {
    sizes.insert(file->size_bytes);
    times.insert(file->modified_ms);
    names.insert(storage::FileName(file->path));
  }
  return log.Where([&](const std::string& path, const SeenFile& seen_file) {
    return (seen_file.tail || sizes.contains(seen_file.size_bytes)) &&
           (times.contains(seen_file.modified_ms) || names.contains(storage::FileName(path)));
  });
}

SeenFiles FindMoved(storage::ObjectStore& store, const SeenFiles& seen_files,
                    std::span<const storage::FileStatus* const> unread, const IsListed& is_listed,
                    bool has_new_sources) {
  if (seen_files.empty()) return {};
  // A file that has moved has its old name, or its old size and time.
  std::multimap<std::string, const SeenFiles::value_type*> by_trait;
  const auto traits = [](const std::string& path, uint64_t size_bytes, int64_t modified_ms) {
    return std::array{Format("/{}", storage::FileName(path)),
                      Format("{} {}", size_bytes, modified_ms)};
  };
  for (const auto& entry : seen_files) {
    for (std::string& trait :
         traits(entry.first, entry.second.size_bytes, entry.second.modified_ms))
      by_trait.emplace(std::move(trait), &entry);
  }
  const Finder finder(store, is_listed, has_new_sources);
  SeenFiles moved;
  for (const storage::FileStatus* listed : unread) {
    const storage::FileStatus& file = *listed;
    std::vector<const SeenFiles::value_type*> candidates;
    for (const std::string& trait : traits(file.path, file.size_bytes, file.modified_ms)) {
      for (auto [found, end] = by_trait.equal_range(trait); found != end; ++found) {
        const SeenFile& seen_file = found->second->second;
        if (seen_file.tail || seen_file.size_bytes == file.size_bytes)
          candidates.push_back(found->second);
      }
    }
    if (std::optional<SeenFile> seen_file = finder.Find(file, candidates))
      moved.emplace(file.path, std::move(*seen_file));
  }
  return moved;
}

}  // namespace tarn::pipeline
