#include "pipeline/sources/files/file_queue.h"

namespace tarn::pipeline {

size_t FileQueue::StreamOf(const std::string& path) const {
  const auto has_file = [&](const auto& listing) { return listing->Find(path) != nullptr; };
  return std::ranges::find_if(listings_, has_file) - listings_.begin();
}

void FileQueue::Defer(const std::string& path, int64_t until_ms) {
  deferred_.insert(path);
  due_ms_ = std::min(due_ms_.value_or(until_ms), until_ms);
}

// Moves on to `listings`, and returns the files to look at, sorted by path.
std::vector<const ListedFile*> FileQueue::Candidates(Listings listings) {
  for (const ListedFile* file : std::exchange(files, {})) deferred_.insert(file->path);
  const Listings before = std::exchange(listings_, std::move(listings));
  std::vector<const ListedFile*> candidates;
  for (size_t i = 0; i < listings_.size(); ++i) {
    for (const ListedFile* file : listings_[i]->newest_first) {
      if (!before.empty() && file->found_at <= before[i]->position) break;
      candidates.push_back(file);
    }
    for (const std::string& path : deferred_) {
      if (const ListedFile* file = listings_[i]->Find(path)) candidates.push_back(file);
    }
  }
  deferred_.clear();
  due_ms_.reset();
  if (!std::ranges::is_sorted(candidates, {}, &ListedFile::path))
    std::ranges::stable_sort(candidates, {}, &ListedFile::path);
  candidates.erase(std::ranges::unique(candidates, {}, &ListedFile::path).begin(),
                   candidates.end());
  return candidates;
}

void FileQueue::Refill(storage::ObjectStore& store, Listings listings, FileOffset& offset,
                       bool has_new_sources) {
  std::vector<const ListedFile*> candidates = Candidates(std::move(listings));
  std::vector<const storage::FileStatus*> unread;
  std::erase_if(candidates, [&](const ListedFile* file) {
    const std::optional<SeenFile> seen_file = offset.Find(file->path);
    if (!seen_file && !moved.contains(file->path)) unread.push_back(file);
    return seen_file && IsUnchanged(*file, *seen_file);
  });
  std::erase_if(
      moved, [&](const auto& entry) { return offset.Find(entry.first) || !IsListed(entry.first); });
  moved.merge(FindMoved(store, offset.Resembling(unread), unread,
                        std::bind_front(&FileQueue::IsListed, this), has_new_sources));
  for (const storage::FileStatus* file : unread) {
    if (offset.forgotten().empty() || moved.contains(file->path)) continue;
    if (std::optional<SeenFile> entry = offset.forgotten().Recognize(store, *file, has_new_sources))
      moved.emplace(file->path, std::move(*entry));
  }
  for (const ListedFile* file : candidates) {
    const auto entry = moved.find(file->path);
    if (entry == moved.end() || !IsUnchanged(*file, entry->second)) files.push_back(file);
  }
}

SeenFiles FileQueue::FindMovedIn(storage::ObjectStore& store, const SeenFileLog& log) const {
  std::vector<const storage::FileStatus*> unread;
  for (const auto& listing : listings_) {
    for (const ListedFile& file : listing->files) {
      if (log.Find(file.path) == nullptr) unread.push_back(&file);
    }
  }
  return FindMoved(store, FindResembling(log, unread), unread,
                   std::bind_front(&FileQueue::IsListed, this), /*has_new_sources=*/true);
}

}  // namespace tarn::pipeline
