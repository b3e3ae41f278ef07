#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "format/table/engine.h"

namespace tarn::delta {

// The table's _delta_log folder. In this namespace, `location` is always the table's root folder.
std::string LogFolder(const std::string& location);

// The path of a version's file in the log. `ending` is a suffix such as ".json".
std::string LogPath(const std::string& location, int64_t version, std::string_view ending);

// The path of an empty marker file, which records that VACUUM has expired the versions before
// `version`. The marker is needed because log entries outlast their data files. Other engines
// ignore a file of this name.
std::string FirstKeptPath(const std::string& location, int64_t version);

// Decodes an action's `uri` to a path. A relative URI is resolved against `folder`.
std::string ResolveUri(const std::string& folder, const std::string& uri);

std::string SidecarFolder(const std::string& location);
// The path of the file that a sidecar action names.
std::string SidecarPath(const std::string& location, const Json& action);

// Receives an action and its kind, such as "add". The visitor may move from `action`.
using VisitAction = std::function<void(const std::string& kind, Json& action)>;

// Visits each action of a commit or a checkpoint, JSON or Parquet.
void ReadActions(const table::Io& io, const std::string& path, const VisitAction& visit);

// Visits the actions of a Parquet checkpoint that `choice` selects. Returns the number of rows that
// were examined.
int64_t ReadSelectedActions(const table::Io& io, const std::string& path,
                            const table::RecordChoice& choice, const VisitAction& visit);

// The files of a table's _delta_log, as one listing found them. _last_checkpoint is only a hint,
// and is not used. Immutable, and so thread-safe.
class DeltaLog {
 public:
  // The files to replay, in order, to build the snapshot of one version.
  struct Segment {
    std::vector<storage::FileStatus> checkpoint;  // The checkpoint's parts. May be empty.
    std::vector<std::string> commits;  // Paths of log entries and of log compaction files.
  };

  DeltaLog() = default;
  DeltaLog(storage::ObjectStore& store, const std::string& location);

  // What Refresh has found.
  enum class News : uint8_t { kNone, kAdditions, kRemovals };

  // Lists only the end of the log, from the last checkpoint on. After kAdditions, `next` is the
  // whole log as it is now. After kRemovals, the whole folder must be listed again.
  News Refresh(storage::ObjectStore& store, DeltaLog& next) const;

  bool empty() const { return latest_ < 0; }
  int64_t latest() const { return latest_; }

  // The oldest version from which every later one can be rebuilt.
  int64_t earliest() const { return earliest_; }

  // The oldest version that can be rebuilt and that VACUUM has not expired.
  int64_t first_kept() const;
  // The marker files that FirstKeptPath names, by version.
  const std::map<int64_t, std::string>& first_kept_paths() const { return first_kept_paths_; }

  // The version's JSON log entry, or null if that file is gone.
  const storage::FileStatus* Commit(int64_t version) const;

  // The newest checkpoint that is no newer than `version`.
  std::optional<int64_t> CheckpointFor(int64_t version) const;

  // `known` is a version whose snapshot the caller already has. If it is given, the segment holds
  // only the commits after it.
  Segment SegmentFor(int64_t version, std::optional<int64_t> known) const;

  // Every file, by the version that its name starts with.
  const std::multimap<int64_t, storage::FileStatus>& files() const { return files_; }

 private:
  DeltaLog(storage::ObjectStore& store, std::string location,
           const std::vector<storage::FileStatus>& entries);

  void Add(const storage::FileStatus& entry);
  bool HasCommits(int64_t first, int64_t last) const;

  std::string location_;
  std::multimap<int64_t, storage::FileStatus> files_;
  std::map<int64_t, storage::FileStatus> commits_;
  // Log compaction files, by first and last version.
  std::map<std::pair<int64_t, int64_t>, std::string> compacted_;
  // The parts of multi-part checkpoints, by version and number of parts.
  std::map<std::pair<int64_t, int64_t>, std::vector<storage::FileStatus>> parts_;
  // Complete checkpoints only.
  std::map<int64_t, std::vector<storage::FileStatus>> checkpoints_;
  std::map<int64_t, std::string> first_kept_paths_;
  // The listed entries from `tail_version_` on, which include the files whose names are words.
  std::vector<storage::FileStatus> tail_;
  int64_t tail_version_ = 0;
  int64_t earliest_ = 0;
  int64_t latest_ = -1;
};

}  // namespace tarn::delta
