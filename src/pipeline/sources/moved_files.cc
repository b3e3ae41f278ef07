#include "pipeline/sources/moved_files.h"

#include "base/error.h"
#include "base/text.h"
#include "io/storage/path.h"
#include "pipeline/sources/growing_file.h"

namespace tarn::pipeline {
namespace {

// A key=value folder gives its files' rows a column, so the same bytes under another such folder
// are new rows.
bool HaveSameKeys(const std::string& a, const std::string& b) {
  const auto keys = [](const std::string& path) {
    std::vector<std::string> folders = Split(storage::Parent(path), '/');
    std::erase_if(folders,
                  [](const std::string& folder) { return folder.find('=') == std::string::npos; });
    return folders;
  };
  return keys(a) == keys(b);
}

class Finder {
 public:
  Finder(storage::ObjectStore& store, const std::map<std::string, storage::FileStatus>& listed,
         bool has_new_sources)
      : store_(store), listed_(listed), has_new_sources_(has_new_sources) {}

  // `candidates` are entries that have the file's size, or that belong to growing files.
  std::optional<SeenFile> Find(const storage::FileStatus& file,
                               std::span<const SeenFiles::value_type* const> candidates) const {
    std::optional<SeenFile> moved;
    std::optional<std::string> lookalike;
    for (const SeenFiles::value_type* candidate : candidates) {
      const auto& [path, seen_file] = *candidate;
      if (path == file.path || (!has_new_sources_ && !HaveSameKeys(path, file.path))) continue;
      const bool has_name = storage::FileName(path) == storage::FileName(file.path);
      if (IsSameFile(file, seen_file, has_name)) {
        // While the file that was read is still in its place, `file` is a copy, and so is new.
        if (IsInPlace(path, seen_file)) return std::nullopt;
        moved = seen_file;
      } else if (has_new_sources_ && has_name && file.size_bytes == seen_file.size_bytes &&
                 !listed_.contains(path)) {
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
    if (!listed_.contains(path)) return false;
    const std::optional<storage::FileStatus> now = store_.Stat(path);
    return now && (seen_file.tail ? HasOnlyGrown(*store_.Open(path), seen_file)
                                  : IsUnchanged(*now, seen_file));
  }

  storage::ObjectStore& store_;
  const std::map<std::string, storage::FileStatus>& listed_;
  bool has_new_sources_;
};

}  // namespace

bool IsUnchanged(const storage::FileStatus& file, const SeenFile& seen_file) {
  if (file.size_bytes != seen_file.size_bytes) return false;
  return seen_file.etag.empty() || file.etag.empty() ? file.modified_ms == seen_file.modified_ms
                                                     : file.etag == seen_file.etag;
}

SeenFiles FindMoved(storage::ObjectStore& store, const SeenFileLog& seen_file_log,
                    std::span<const storage::FileStatus> unread,
                    const std::map<std::string, storage::FileStatus>& listed,
                    bool has_new_sources) {
  if (unread.empty()) return {};
  std::set<uint64_t> sizes;
  for (const storage::FileStatus& file : unread) sizes.insert(file.size_bytes);
  const SeenFiles seen_files = seen_file_log.Where([&](const SeenFile& seen_file) {
    return seen_file.tail || sizes.contains(seen_file.size_bytes);
  });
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
  const Finder finder(store, listed, has_new_sources);
  SeenFiles moved;
  for (const storage::FileStatus& file : unread) {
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
