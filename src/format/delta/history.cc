// A DeltaTable's versions, what its log says of them, and the files that they need.

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/numbers.h"
#include "base/time.h"
#include "format/delta/delta_table.h"
#include "format/delta/files/deletion_vector.h"
#include "format/delta/log/checkpoint.h"
#include "format/delta/metadata/settings.h"
#include "format/table/counters.h"
#include "io/storage/path.h"
#include "io/storage/routed_store.h"

namespace tarn::delta {
namespace {

// Reads only the entry's first action, which holds the in-commit timestamp. Returns nothing if log
// clean-up has just removed the entry.
std::optional<int64_t> InCommitTimestamp(storage::ObjectStore& store, const std::string& path) {
  std::unique_ptr<storage::ReadableFile> file;
  try {
    file = store.Open(path);
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kNoFile) throw;
    return std::nullopt;
  }
  return InFile(path, [&] {
    std::string head = file->Read(0, std::min<uint64_t>(file->size(), 4096));
    if (head.find('\n') == head.npos) head = store.ReadWhole(path);
    head.resize(std::min(head.find('\n'), head.size()));
    return table::Clamped(Get<int64_t>(Member(ParseJson(head), "commitInfo"), "inCommitTimestamp"));
  });
}

}  // namespace

void DeltaTable::ListVersions(const DeltaTable* previous) {
  const int64_t first_stamped =
      metadata_.IsOn(kCommitTimestamps)
          ? ParseInteger(
                metadata_.Property("delta.inCommitTimestampEnablementVersion").value_or("0"))
                .value_or(0)
          : INT64_MAX;
  if (previous != nullptr && previous->log_.first_kept() == log_.first_kept() &&
      previous->properties() == properties())
    versions_ = previous->versions_;
  const int64_t first = log_.first_kept() + std::ssize(versions_);
  std::vector<std::string> stamped;
  for (int64_t number = std::max(first_stamped, first); number <= log_.latest(); ++number)
    stamped.push_back(LogPath(location(), number, ".json"));
  size_t position = 0;
  for (int64_t number = first; number <= log_.latest(); ++number) {
    if (number >= first_stamped) storage::PrefetchFrom(*io().store, stamped, position++);
    const storage::FileStatus* entry = log_.Commit(number);
    table::Version version{.id = number, .number = number, .is_first = number == 0};
    if (entry != nullptr && number >= first_stamped) {
      version.timestamp_ms =
          InCommitTimestamp(*io().store, entry->path).value_or(entry->modified_ms);
    } else {
      // Modification times need not increase, but time travel needs timestamps that do.
      const auto any = log_.files().lower_bound(number);
      version.timestamp_ms = entry != nullptr            ? entry->modified_ms
                             : any != log_.files().end() ? any->second.modified_ms
                                                         : 0;
      if (!versions_.empty())
        version.timestamp_ms = std::max(version.timestamp_ms, versions_.back().timestamp_ms + 1);
    }
    if (number > 0) version.parent_id = number - 1;
    versions_.push_back(version);
  }
}

const table::Version* DeltaTable::FindRef(const std::string& ref) const {
  return ref == branch() && !versions_.empty() ? &versions_.back() : nullptr;
}

const table::Version* DeltaTable::FindAt(int64_t timestamp_ms) const {
  for (const table::Version& version : std::views::reverse(versions_)) {
    if (version.timestamp_ms <= timestamp_ms) return &version;
  }
  return nullptr;
}

table::VersionRecord DeltaTable::RecordOf(const table::Version& version) const {
  table::VersionRecord record;
  if (version.id == log_.first_kept()) record.state = SnapshotAt(version.id)->State();
  const storage::FileStatus* entry = log_.Commit(version.id);
  if (entry == nullptr) return record;
  record.path = entry->path;
  record.changes_rows = record.removes_files = false;
  ReadActions(io(), entry->path, [&](const std::string& kind, Json& action) {
    if (kind == "add" || kind == "remove")
      record.changes_rows |= GetOptional<bool>(action, "dataChange") != false;
    record.removes_files |= kind == "remove";
    record.may_renumber_rows |= kind == "metaData";
    if (kind == "txn" && Get<std::string>(action, "appId") == kStateApplication)
      record.state = StateOf(action);
    if (kind != "commitInfo" || !action.is_object()) return;
    // A commitInfo action may hold any JSON, so check each member's type.
    const auto text = [&](const char* key) {
      return action[key].is_string() ? action[key].get<std::string>() : "";
    };
    record.operation = text("operation");
    record.replaces =
        record.operation == "CLONE" || record.operation.find("REPLACE TABLE") != std::string::npos;
    record.purges = record.operation == "REORG";
    record.engine = text("engineInfo");
    if (action["operationMetrics"].is_object())
      record.summary = StringMap(action, "operationMetrics");
  });
  return record;
}

bool DeltaTable::IsAncestor(int64_t number) const {
  const auto replaces_or_restores = [&](const table::Version& version) {
    if (version.id <= number) return false;
    try {
      const table::VersionRecord record = RecordOf(version);
      return record.replaces || record.operation == "RESTORE";
    } catch (const Error& error) {
      if (error.sqlstate() != sqlstate::kNoFile) throw;
      // Log clean-up has just removed the entry, so treat the version as expired.
      return false;
    }
  };
  return number <= log_.latest() && std::ranges::none_of(versions_, replaces_or_restores);
}

// The oldest version that the log must retain once every version before `oldest_kept` has expired.
int64_t DeltaTable::FirstLogVersion(int64_t oldest_kept) const {
  const int64_t retention_ms = LogRetentionMs(metadata_);
  int64_t first = oldest_kept;
  if (retention_ms > 0) {
    const int64_t cutoff_ms = NowMillis() - retention_ms;
    // Every version after the earliest has a log entry.
    for (first = log_.earliest(); first < oldest_kept; ++first) {
      if (log_.Commit(first + 1)->modified_ms > cutoff_ms) break;
    }
  }
  return CheckpointInterval(metadata_) ? first : log_.CheckpointFor(first).value_or(0);
}

// Checkpoints the log and records the oldest kept version, but removes nothing. The caller goes on
// to remove log entries by name, so `holder` must last until the caller is done.
void DeltaTable::Expire(const std::set<int64_t>& versions, table::PendingFiles& holder) const {
  HoldFolder(holder);
  CheckSameLog();
  const int64_t oldest_kept = versions.empty() ? log_.first_kept() : *versions.rbegin() + 1;
  const int64_t first = FirstLogVersion(oldest_kept);
  if (first > log_.earliest() && log_.CheckpointFor(first) != first) {
    // The checkpoint needs no remove actions, since VACUUM is about to delete their files.
    WriteCheckpoint(io(), location(), *ReplayTo(first),
                    {.schema = schema(), .removed_since_ms = INT64_MAX, .check_table = [] {}});
  }
  const std::string path = FirstKeptPath(location(), oldest_kept);
  if (first < oldest_kept && io().store->Publish(path, "") == storage::PublishOutcome::kUnknown)
    Fail(sqlstate::kIo, "Cannot tell whether '{}' was written", path);
}

// The log's files that stay if the versions before `oldest_kept` expire. If `oldest_kept` is
// negative, all the files stay.
std::set<std::string> DeltaTable::LogPaths(int64_t oldest_kept) const {
  const int64_t first = oldest_kept < 0 ? 0 : FirstLogVersion(oldest_kept);
  const int64_t cutoff_ms = NowMillis() - LogRetentionMs(metadata_);
  const std::vector<storage::FileStatus> sidecars = io().store->List(SidecarFolder(location()));
  std::set<std::string> paths = {storage::JoinPath(LogFolder(location()), "_last_checkpoint")};
  for (const auto& [version, file] : log_.files()) {
    // No snapshot can be built from an entry before the earliest version, but another engine's
    // stream may still read the entry, so it stays for the log's retention period.
    if (version < first && (version >= log_.earliest() || file.modified_ms <= cutoff_ms)) continue;
    paths.insert(file.path);
    if (sidecars.empty() || file.size_bytes == 0 ||
        storage::FileName(file.path).find(".checkpoint.") == std::string_view::npos) {
      continue;
    }
    for (std::string& path : SidecarsOf(io(), location(), file.path)) paths.insert(std::move(path));
  }
  for (const auto& [version, path] : log_.first_kept_paths()) {
    if (version >= oldest_kept && version >= first) paths.insert(path);
  }
  return paths;
}

std::set<std::string> DeltaTable::Paths(std::span<const table::Version> versions) const {
  std::set<std::string> paths = LogPaths(versions.empty() ? -1 : versions.front().id);
  const auto add = [&](const Json& action) {
    paths.insert(ResolveUri(location(), Get<std::string>(action, "path")));
    if (auto vector = VectorPath(location(), action)) paths.insert(std::move(*vector));
  };
  for (size_t i = 0; i < versions.size(); ++i) {
    if (i == 0 || versions[i].id != versions[i - 1].id + 1) {
      const SnapshotPtr snapshot = SnapshotAt(versions[i].id);
      for (const auto& [path, action] : snapshot->files.All().live) add(*action);
    }
    if (log_.Commit(versions[i].id) == nullptr) continue;
    ReadActions(io(), log_.Commit(versions[i].id)->path,
                [&](const std::string& kind, Json& action) {
                  if (kind == "add" || kind == "cdc") add(action);
                });
  }
  return paths;
}

table::UnlistedFile DeltaTable::Classify(const std::string& path) const {
  const std::string_view inside = storage::Beneath(path, location()).value_or("");
  if (inside.find("/_delta_log/", 1) != inside.npos || inside.ends_with(".metadata.json")) {
    return table::UnlistedFile::kAnotherTables;
  }
  // People may keep other files in the folder, so only the types that Delta writes can be orphans.
  const auto ends = [&](std::string_view ending) { return inside.ends_with(ending); };
  return ends(".parquet") || ends(".bin") || ends(".crc") ? table::UnlistedFile::kOrphan
                                                          : table::UnlistedFile::kNotOurs;
}

}  // namespace tarn::delta
