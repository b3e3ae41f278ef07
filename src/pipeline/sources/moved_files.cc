#include "pipeline/sources/moved_files.h"

#include "base/error.h"
#include "base/text.h"
#include "io/storage/path.h"
#include "pipeline/sources/growing_file.h"

namespace tarn::pipeline {
namespace {

// A key=value folder gives its files' rows a column, so the same bytes under another are new rows.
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
  Finder(storage::ObjectStore& store, const std::map<std::string, storage::Entry>& listed,
         bool has_new_sources)
      : store_(store), listed_(listed), has_new_sources_(has_new_sources) {}

  // `candidates` are the marks of the file's size, and those of files that grow.
  std::optional<FileMark> Find(const storage::Entry& file,
                               std::span<const FileMarks::value_type* const> candidates) const {
    std::optional<FileMark> moved;
    std::optional<std::string> twin;
    for (const FileMarks::value_type* candidate : candidates) {
      const auto& [path, mark] = *candidate;
      if (path == file.path || (!has_new_sources_ && !HaveSameKeys(path, file.path))) continue;
      const bool has_name = storage::FileName(path) == storage::FileName(file.path);
      if (IsSameFile(file, mark, has_name)) {
        // While the file that was read is still in its place, this one is a copy, and so new.
        if (IsInPlace(path, mark)) return std::nullopt;
        moved = mark;
      } else if (has_new_sources_ && has_name && file.size_bytes == mark.size_bytes &&
                 !listed_.contains(path)) {
        twin = path;
      }
    }
    if (moved || !twin) return moved;
    Fail(
        sqlstate::kBadState,
        "The flow's path has changed, and '{}' looks like a copy of '{}', which it has read. If it "
        "is, give it the same modified time, as cp -p does. If not, rename it.",
        file.path, *twin);
  }

 private:
  // A move on a disk keeps the modified time. In an object store it is a copy, which keeps the
  // ETag.
  bool IsSameFile(const storage::Entry& file, const FileMark& mark, bool has_name) const {
    if (mark.tail) return has_name && HasOnlyGrown(*store_.Open(file.path), mark);
    if (!mark.etag.empty() && !file.etag.empty()) return has_name && file.etag == mark.etag;
    if (file.modified_ms != mark.modified_ms) return false;
    return mark.checksum ? ChecksumOfEnds(*store_.Open(file.path), file.size_bytes) == mark.checksum
                         : has_name;
  }

  // A listing may have met a file both before and after its move.
  bool IsInPlace(const std::string& path, const FileMark& mark) const {
    if (!listed_.contains(path)) return false;
    const std::optional<storage::Entry> now = store_.Stat(path);
    return now && (mark.tail ? HasOnlyGrown(*store_.Open(path), mark) : IsAsMarked(*now, mark));
  }

  storage::ObjectStore& store_;
  const std::map<std::string, storage::Entry>& listed_;
  bool has_new_sources_;
};

}  // namespace

bool IsAsMarked(const storage::Entry& file, const FileMark& mark) {
  if (file.size_bytes != mark.size_bytes) return false;
  return mark.etag.empty() || file.etag.empty() ? file.modified_ms == mark.modified_ms
                                                : file.etag == mark.etag;
}

FileMarks FindMoved(storage::ObjectStore& store, const SeenFileLog& seen_file_log,
                    std::span<const storage::Entry> unread,
                    const std::map<std::string, storage::Entry>& listed, bool has_new_sources) {
  if (unread.empty()) return {};
  std::set<uint64_t> sizes;
  for (const storage::Entry& file : unread) sizes.insert(file.size_bytes);
  const FileMarks marks = seen_file_log.Where(
      [&](const FileMark& mark) { return mark.tail || sizes.contains(mark.size_bytes); });
  // A file that has moved has its old name, or its old size and time.
  std::multimap<std::string, const FileMarks::value_type*> by_trait;
  const auto traits = [](const std::string& path, uint64_t size_bytes, int64_t modified_ms) {
    return std::array{Format("/{}", storage::FileName(path)),
                      Format("{} {}", size_bytes, modified_ms)};
  };
  for (const auto& entry : marks) {
    for (std::string& trait :
         traits(entry.first, entry.second.size_bytes, entry.second.modified_ms))
      by_trait.emplace(std::move(trait), &entry);
  }
  const Finder finder(store, listed, has_new_sources);
  FileMarks moved;
  for (const storage::Entry& file : unread) {
    std::vector<const FileMarks::value_type*> candidates;
    for (const std::string& trait : traits(file.path, file.size_bytes, file.modified_ms)) {
      for (auto [found, end] = by_trait.equal_range(trait); found != end; ++found) {
        const FileMark& mark = found->second->second;
        if (mark.tail || mark.size_bytes == file.size_bytes) candidates.push_back(found->second);
      }
    }
    if (std::optional<FileMark> mark = finder.Find(file, candidates))
      moved.emplace(file.path, std::move(*mark));
  }
  return moved;
}

}  // namespace tarn::pipeline
