#include "format/delta/log/log.h"

#include <algorithm>

#include <set>
#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "format/table/counters.h"
#include "io/storage/path.h"

namespace tarn::delta {
namespace {

constexpr size_t kVersionDigits = 20;
constexpr std::string_view kFirstKeptName = "_tarn_first_kept_v1";

std::string VersionName(int64_t version) { return Format("{:020}", version); }

void VisitRow(Json& row, const VisitAction& visit) {
  if (!row.is_object()) Fail(sqlstate::kCorrupt, "it has a line that is not an action");
  for (auto& [kind, action] : row.get_ref<Json::object_t&>()) {
    if (!action.is_null()) visit(kind, action);
  }
}

}  // namespace

std::string LogFolder(const std::string& location) {
  return storage::JoinPath(location, "_delta_log");
}

std::string LogPath(const std::string& location, int64_t version, std::string_view ending) {
  return storage::JoinPath(LogFolder(location), VersionName(version).append(ending));
}

std::string FirstKeptPath(const std::string& location, int64_t version) {
  return storage::JoinPath(LogFolder(location), Format("{}.{:020}", kFirstKeptName, version));
}

std::string ResolveUri(const std::string& folder, const std::string& uri) {
  const bool is_absolute =
      uri.starts_with('/') || uri.starts_with("file:/") || !storage::RemoteScheme(uri).empty();
  // Normalize the path, since one file may be added and removed under different URIs.
  return std::string(storage::WithoutFileScheme(
      is_absolute ? PercentDecode(uri) : storage::JoinPath(folder, PercentDecode(uri))));
}

std::string SidecarFolder(const std::string& location) {
  return storage::JoinPath(LogFolder(location), "_sidecars");
}

std::string SidecarPath(const std::string& location, const Json& action) {
  return ResolveUri(SidecarFolder(location), Get<std::string>(action, "path"));
}

int64_t ReadSelectedActions(const table::Io& io, const std::string& path,
                            const table::RecordChoice& choice, const VisitAction& visit) {
  return InFile(path, [&] {
    return io.engine->ReadRecords(path, choice, [&](Json& row) { VisitRow(row, visit); });
  });
}

void ReadActions(const table::Io& io, const std::string& path, const VisitAction& visit) {
  if (path.ends_with(".parquet")) {
    ReadSelectedActions(io, path, {}, visit);
    return;
  }
  InFile(path, [&] {
    const std::string text = io.store->ReadWhole(path);
    if (Trim(text).empty()) Fail(sqlstate::kCorrupt, "it is empty");
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find('\n', start), text.size());
      const std::string_view line = Trim(std::string_view(text).substr(start, end - start));
      if (line.empty()) continue;
      Json row = ParseJson(line);
      VisitRow(row, visit);
    }
  });
}

DeltaLog::DeltaLog(storage::ObjectStore& store, const std::string& location)
    : DeltaLog(store, location, store.List(LogFolder(location))) {}

DeltaLog::DeltaLog(storage::ObjectStore& store, std::string location,
                   const std::vector<storage::FileStatus>& entries)
    : location_(std::move(location)) {
  for (const storage::FileStatus& entry : entries) Add(entry);
  for (auto& [key, parts] : parts_) {
    if (std::ssize(parts) == key.second) checkpoints_.emplace(key.first, std::move(parts));
  }
  if (!commits_.empty()) latest_ = commits_.rbegin()->first;
  if (!checkpoints_.empty()) latest_ = std::max(latest_, checkpoints_.rbegin()->first);
  for (const auto& [range, path] : compacted_) latest_ = std::max(latest_, range.second);
  earliest_ = table::Checked(latest_, "version");
  for (int64_t version = latest_; version >= 0; --version) {
    // A listing can miss a file that was created while it ran. Check each gap, or VACUUM would
    // assume that the history ends there.
    if (!commits_.contains(version) && !commits_.empty() && commits_.begin()->first < version) {
      if (const auto entry = store.Stat(LogPath(location_, version, ".json"))) Add(*entry);
    }
    if (checkpoints_.contains(version) || (version == 0 && commits_.contains(0)))
      earliest_ = version;
    if (!commits_.contains(version)) break;
  }
  tail_version_ = CheckpointFor(latest_).value_or(0);
  const std::string first_name = VersionName(tail_version_);
  std::ranges::copy_if(entries, std::back_inserter(tail_), [&](const storage::FileStatus& entry) {
    return storage::FileName(entry.path) > first_name;
  });
}

DeltaLog::News DeltaLog::Refresh(storage::ObjectStore& store, DeltaLog& next) const {
  const std::vector<storage::FileStatus> tail =
      store.ListAfter(LogFolder(location_), VersionName(tail_version_));
  // Log clean-up removes the oldest files first.
  for (const auto& oldest : std::set{files_.begin()->first, earliest_}) {
    const auto file = files_.lower_bound(oldest);
    if (oldest < tail_version_ && store.Stat(file->second.path) != file->second)
      return News::kRemovals;
  }
  if (tail == tail_) return News::kNone;
  std::vector<storage::FileStatus> entries;
  for (const auto& [version, file] : files_) {
    if (version < tail_version_) {
      entries.push_back(file);
      continue;
    }
    const auto now = std::ranges::lower_bound(tail, file.path, {}, &storage::FileStatus::path);
    if (now == tail.end() || *now != file) return News::kRemovals;
  }
  entries.insert(entries.end(), tail.begin(), tail.end());
  next = DeltaLog(store, location_, entries);
  return News::kAdditions;
}

void DeltaLog::Add(const storage::FileStatus& entry) {
  const std::vector<std::string> words = Split(storage::FileName(entry.path), '.');
  if (words.size() == 2 && words[0] == kFirstKeptName)
    first_kept_paths_[ParseInteger(words[1]).value_or(0)] = entry.path;
  const auto version = words[0].size() == kVersionDigits ? ParseInteger(words[0]) : std::nullopt;
  if (!version || *version < 0 || entry.is_folder || words.size() < 2) return;
  files_.emplace(*version, entry);
  if (words.size() == 2 && words[1] == "json") {
    commits_[*version] = entry;
  } else if (words.size() == 4 && words[2] == "compacted" && words[3] == "json") {
    if (const auto last = ParseInteger(words[1]); last > version)
      compacted_[{*version, *last}] = entry.path;
  } else if (words[1] != "checkpoint" || entry.size_bytes == 0 ||
             (words.back() != "parquet" && words.back() != "json")) {
    return;
  } else if (words.size() == 5) {
    parts_[{*version, ParseInteger(words[3]).value_or(0)}].push_back(entry);
  } else if (words.size() <= 4) {
    checkpoints_[*version] = {entry};
  }
}

int64_t DeltaLog::first_kept() const {
  const auto after = first_kept_paths_.upper_bound(latest_);
  return after == first_kept_paths_.begin() ? earliest_
                                            : std::max(earliest_, std::prev(after)->first);
}

const storage::FileStatus* DeltaLog::Commit(int64_t version) const {
  const auto found = commits_.find(version);
  return found == commits_.end() ? nullptr : &found->second;
}

bool DeltaLog::HasCommits(int64_t first, int64_t last) const {
  return std::distance(commits_.lower_bound(first), commits_.upper_bound(last)) > last - first;
}

std::optional<int64_t> DeltaLog::CheckpointFor(int64_t version) const {
  const auto after = checkpoints_.upper_bound(version);
  if (after == checkpoints_.begin()) return std::nullopt;
  return std::prev(after)->first;
}

DeltaLog::Segment DeltaLog::SegmentFor(int64_t version, std::optional<int64_t> known) const {
  Segment segment;
  const std::optional<int64_t> start = known ? known : CheckpointFor(version);
  if (start && !known) segment.checkpoint = checkpoints_.at(*start);
  for (int64_t done = start.value_or(-1); done < version;) {
    const auto after = compacted_.upper_bound({done + 1, version});
    // Some writers compact the log without reconciling actions, so prefer the commits' own files.
    const bool is_compacted =
        after != compacted_.begin() && std::prev(after)->first.first == done + 1;
    if (is_compacted && !HasCommits(done + 1, std::prev(after)->first.second)) {
      segment.commits.push_back(std::prev(after)->second);
      done = std::prev(after)->first.second;
    } else {
      // A listing can miss a file that was created while it ran, so include unlisted entries too.
      // Reading such an entry fails if it really is gone.
      segment.commits.push_back(LogPath(location_, ++done, ".json"));
      if (!commits_.contains(done) && segment.commits.size() > files_.size() + 100) break;
    }
  }
  return segment;
}

}  // namespace tarn::delta
