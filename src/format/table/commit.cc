#include "format/table/commit.h"

#include <utility>

#include "base/error.h"
#include "base/time.h"

namespace tarn::table {

PendingFiles::~PendingFiles() {
  for (const std::string& path : paths_) {
    try {
      store_.Remove(path);
    } catch (const std::exception&) {
      // The file is only an orphan, and the error to report is the one that stopped the commit.
      continue;
    }
  }
}

std::string PendingFiles::Track(std::string path) {
  const std::scoped_lock lock(mutex_);
  paths_.push_back(path);
  return path;
}

void PendingFiles::Take(PendingFiles& other) {
  const std::scoped_lock lock(mutex_, other.mutex_);
  paths_.insert(paths_.end(), other.paths_.begin(), other.paths_.end());
  other.paths_.clear();
}

void PendingFiles::Discard(const std::string& path) {
  if (store_.MayRemove(path)) store_.Remove(path);
  const std::scoped_lock lock(mutex_);
  std::erase(paths_, path);
}

void PendingFiles::CheckFresh() {
  constexpr int64_t kMarginMs = 60 * 60 * 1000;  // For the commit itself, and for clock skew.
  const std::scoped_lock lock(mutex_);
  if (paths_.empty()) return;
  const std::optional<storage::FileStatus> oldest = store_.Stat(paths_.front());
  if (!oldest || oldest->modified_ms < NowMillis() - kOrphanAgeMs + kMarginMs) {
    Fail(sqlstate::kBadState,
         "'{}' is gone, or so old that VACUUM may remove it. A write must commit within 3 days, "
         "and before its table is purged.",
         paths_.front());
  }
}

std::vector<std::string> PendingFiles::Keep() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(paths_, {});
}

}  // namespace tarn::table
