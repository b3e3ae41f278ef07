#include "pipeline/sources/files/file_source.h"

#include "base/time.h"
#include "engine/duck/environment.h"

namespace tarn::pipeline {

const ListedFile* FileListing::Find(const std::string& path) const {
  const auto found = std::ranges::lower_bound(files, path, {}, &ListedFile::path);
  return found != files.end() && found->path == path ? &*found : nullptr;
}

std::shared_ptr<const FileListing> FileSource::current() const {
  const std::scoped_lock lock(mutex_);
  return listing_;
}

// On a disk, a folder's time changes when a file arrives, leaves or is renamed. It does not change
// when a file is written in place, so the files are still listed for a small share of the time.
bool FileSource::CanSkipListing(storage::ObjectStore& store) const {
  constexpr int64_t kSkippedPerListed = 200;
  // A second change within the granularity of a file system's clock would not show.
  constexpr int64_t kGranularityMs = 2'000;
  const int64_t age_ms = NowMillis() - listed_at_ms_;
  if (watches_contents_ || folders_.empty() || age_ms < 0 ||
      age_ms >= kSkippedPerListed * listing_took_ms_)
    return false;
  return std::ranges::all_of(folders_, [&](const storage::FileStatus& folder) {
    return folder.modified_ms > 0 && folder.modified_ms < listed_at_ms_ - kGranularityMs &&
           store.Stat(folder.path) == folder;
  });
}

void FileSource::List(storage::ObjectStore& store) {
  folders_.clear();
  listed_at_ms_ = NowMillis();
  std::vector<files::File> found = files::ListSource(store, path_, &folders_);
  listing_took_ms_ = NowMillis() - listed_at_ms_;
  const auto is_same = [](const storage::FileStatus& a, const storage::FileStatus& b) {
    return a == b;
  };
  const std::shared_ptr<const FileListing> before = current();
  if (before && std::ranges::equal(before->files, found, is_same)) return;

  const auto next = std::make_shared<FileListing>();
  next->position = latest() + 1;
  next->files.reserve(found.size());
  size_t kept = 0;
  for (files::File& file : found) {
    const ListedFile* old = before ? before->Find(file.path) : nullptr;
    kept += old != nullptr ? 1 : 0;
    const Position found_at =
        old != nullptr && is_same(*old, file) ? old->found_at : next->position;
    next->newest_first.push_back(&next->files.emplace_back(std::move(file), found_at));
  }
  std::ranges::stable_sort(next->newest_first, std::greater(), &ListedFile::found_at);
  next->removed = removed_ += before ? before->files.size() - kept : 0;
  {
    const std::scoped_lock lock(mutex_);
    listing_ = next;
  }
  Advance(next->position);
}

void FileSource::Poll(ClientContext& context) {
  storage::ObjectStore& store = duck::StoreOf(context);
  const std::scoped_lock listing_lock(listing_mutex_);
  try {
    if (!current() || !CanSkipListing(store)) List(store);
    // A flow that is parked holds back every acknowledgement, and must not make the record grow.
    constexpr size_t kMaxUnacknowledged = 10'000;
    ForgetPassed(UINT64_MAX, kMaxUnacknowledged);
  } catch (const std::exception&) {
    std::unique_lock lock(mutex_);
    const bool had_listing = std::exchange(listing_, nullptr) != nullptr;
    lock.unlock();
    if (had_listing) Advance(latest() + 1);
  }
}

std::shared_ptr<const FileListing> FileSource::Listing(storage::ObjectStore& store) {
  if (std::shared_ptr<const FileListing> listing = current()) return listing;
  const std::scoped_lock lock(listing_mutex_);
  if (!current()) List(store);
  return current();
}

void FileSource::Acknowledge(Position position) {
  shared_.DropUpTo(position);
  ForgetPassed(position, 1);
}

void FileSource::ForgetPassed(Position position, size_t min_removed) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const FileListing> listing = listing_;
  // A flow that has not seen this listing needs the old paths, to know the files that have moved.
  if (!listing || listing->position > position) return;
  // Files may also have gone before the first listing, which only the first acknowledgement checks.
  const size_t removed =
      listing->removed - removed_at_forgetting_.value_or(0) + (removed_at_forgetting_ ? 0 : 1);
  if (removed < min_removed) return;
  removed_at_forgetting_ = listing->removed;
  lock.unlock();
  passed_.Forget([&](const std::string& path) { return listing->Find(path) != nullptr; });
}

}  // namespace tarn::pipeline
