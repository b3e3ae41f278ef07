#include "format/delta/log/log_identity.h"

#include <algorithm>

namespace tarn::delta {
namespace {

// Reads enough of the file to include a commit's timestamp, or the random name of a data file.
std::string FirstBytes(storage::ObjectStore& store, const std::string& path) {
  const auto file = store.Open(path);
  return file->Read(0, std::min<uint64_t>(file->size(), 4096));
}

}  // namespace

LogIdentity::LogIdentity(storage::ObjectStore& store, const DeltaLog& log) {
  if (const storage::FileStatus* commit = log.Commit(log.latest())) {
    path_ = commit->path;
  } else if (log.CheckpointFor(log.latest()) == log.latest()) {
    path_ = log.SegmentFor(log.latest(), std::nullopt).checkpoint.front().path;
  }
  if (!path_.empty()) first_bytes_ = FirstBytes(store, path_);
}

LogIdentity::Verdict LogIdentity::Check(storage::ObjectStore& store) const {
  if (path_.empty()) return kSame;
  // Stat also makes a remote store drop its cached copy, if the file has changed.
  if (!store.Stat(path_)) return kEntryGone;
  try {
    return FirstBytes(store, path_) == first_bytes_ ? kSame : kOtherTable;
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kNoFile) throw;
    return kEntryGone;
  }
}

}  // namespace tarn::delta
