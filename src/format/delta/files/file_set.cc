#include "format/delta/files/file_set.h"

#include <algorithm>

#include "format/delta/files/deletion_vector.h"
#include "format/delta/files/stats.h"

namespace tarn::delta {
namespace {

void ApplyTo(FileActions& files, const std::string& location, bool is_add, ActionPtr action) {
  FileKey key = KeyOf(location, *action);
  if (is_add) {
    files.removed.erase(key);
    files.live[std::move(key.first)] = std::move(action);
    return;
  }
  const auto live = files.live.find(key.first);
  if (live != files.live.end() && VectorId(*live->second) == key.second) files.live.erase(live);
  files.removed[std::move(key)] = std::move(action);
}

constexpr int64_t kSampledFiles = 100;

double MeanRows(const FileActions& files) {
  constexpr double kGuess = 1e5;
  int64_t sampled = 0;
  double rows = 0;
  for (const auto& [path, action] : files.live) {
    const Json stats = StatsOf(*action);
    const Json* count = FindMember(stats, "numRecords");
    rows += count != nullptr && count->is_number() ? std::clamp(count->get<double>(), 0.0, 1e12)
                                                   : kGuess;
    if (++sampled == kSampledFiles) break;
  }
  return sampled > 0 ? rows / sampled : kGuess;
}

}  // namespace

FileKey KeyOf(const std::string& location, const Json& action) {
  return {ResolveUri(location, Get<std::string>(action, "path")), VectorId(action)};
}

void FileSet::Apply(const std::string& location, bool is_add, ActionPtr action) {
  extent_.value.reset();
  if (all_.value) {
    loaded_ = std::move(*all_.value);
    all_.value.reset();
    deferred_.clear();
    deferred_count_ = 0;
    pending_actions_.clear();
  }
  if (deferred_.empty()) return ApplyTo(loaded_, location, is_add, std::move(action));
  // Validates the action while the error can still name its log file.
  KeyOf(location, *action);
  pending_actions_.emplace_back(is_add, std::move(action));
}

void FileSet::Defer(const table::Io& io, const std::string& location, std::string path,
                    int64_t count) {
  io_ = io;
  location_ = location;
  deferred_.push_back(std::move(path));
  deferred_count_ += count;
}

FileActions FileSet::Read(table::RecordChoice choice) const {
  choice.skipped_columns = {"remove", "metaData", "protocol", "txn", "domainMetadata"};
  FileActions files = loaded_;
  for (const std::string& path : deferred_) {
    ReadSelectedActions(io_, path, choice, [&](const std::string& kind, Json& action) {
      if (kind == "add")
        ApplyTo(files, location_, true, std::make_shared<const Json>(std::move(action)));
    });
    if (choice.max_rows) break;
  }
  for (const auto& [is_add, action] : pending_actions_) ApplyTo(files, location_, is_add, action);
  return files;
}

const FileActions& FileSet::All() const {
  if (deferred_.empty()) return loaded_;
  const std::scoped_lock lock(all_.mutex);
  if (!all_.value) all_.value = Read({});
  return *all_.value;
}

void FileSet::ForEachMatching(
    const table::RecordChoice& choice,
    const std::function<void(const std::string& path, const ActionPtr& action)>& visit) const {
  std::optional<FileActions> chosen;
  if (!deferred_.empty() && choice.new_test) chosen = Read(choice);
  for (const auto& [path, action] : (chosen ? *chosen : All()).live) visit(path, action);
}

size_t FileSet::loaded_count() const {
  // The caller must not wait while another session reads the checkpoint.
  const std::unique_lock lock(all_.mutex, std::try_to_lock);
  const FileActions& files = lock && all_.value ? *all_.value : loaded_;
  return files.live.size() + files.removed.size() + pending_actions_.size();
}

table::Extent FileSet::Measure() const {
  const std::scoped_lock lock(extent_.mutex);
  if (!extent_.value) {
    const auto files =
        static_cast<int64_t>(loaded_.live.size() + pending_actions_.size()) + deferred_count_;
    const double rows =
        deferred_.empty() ? MeanRows(loaded_) : MeanRows(Read({.max_rows = kSampledFiles}));
    extent_.value = {files, static_cast<int64_t>(rows * files)};
  }
  return *extent_.value;
}

}  // namespace tarn::delta
