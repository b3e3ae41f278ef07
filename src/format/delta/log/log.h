#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "format/table/engine.h"

namespace tarn::delta {

std::string LogFolder(const std::string& location);

// `ending` follows the version, as ".json" does.
std::string LogPath(const std::string& location, int64_t version, std::string_view ending);

// An empty file whose name says that VACUUM has expired the versions before that one. Their entries
// outlast their data files, and other engines pass over such a name.
std::string FirstKeptPath(const std::string& location, int64_t version);

// Where the file lies that an action names by `uri`.
std::string ResolveUri(const std::string& folder, const std::string& uri);

std::string SidecarFolder(const std::string& location);
// Where the file lies that a sidecar action names.
std::string SidecarPath(const std::string& location, const Json& action);

using VisitAction = std::function<void(const std::string& kind, Json& action)>;

// Visits each action of a commit or a checkpoint, JSON or Parquet.
void ReadActions(const table::Io& io, const std::string& path, const VisitAction& visit);

// Visits some of those in a Parquet checkpoint, and gives how many it looked at.
int64_t ReadChosenActions(const table::Io& io, const std::string& path,
                          const table::RecordChoice& choice, const VisitAction& visit);

// One listing of a table's _delta_log. _last_checkpoint is only a hint, and is not used.
class Log {
 public:
  // What to replay, in order, for one version.
  struct Segment {
    std::vector<storage::Entry> checkpoint;  // its parts, or none
    std::vector<std::string> commits;        // some may be compacted
  };

  Log() = default;
  Log(storage::ObjectStore& store, const std::string& location);

  bool empty() const { return latest_ < 0; }
  int64_t latest() const { return latest_; }

  // The oldest version from which every later one can be rebuilt.
  int64_t earliest() const { return earliest_; }

  // The oldest of those that VACUUM has not expired.
  int64_t first_kept() const;
  const std::map<int64_t, std::string>& first_kept_paths() const { return first_kept_paths_; }

  // Null if the version's own entry is gone.
  const storage::Entry* Commit(int64_t version) const;

  // The newest checkpoint that is no newer than `version`.
  std::optional<int64_t> CheckpointFor(int64_t version) const;

  // If `known` is given, its snapshot is at hand and the segment goes on from there.
  Segment SegmentFor(int64_t version, std::optional<int64_t> known) const;

  // Every file, by the version that its name starts with.
  const std::multimap<int64_t, storage::Entry>& files() const { return files_; }

 private:
  void Add(const storage::Entry& entry);
  bool HasCommits(int64_t first, int64_t last) const;

  std::string location_;
  std::multimap<int64_t, storage::Entry> files_;
  std::map<int64_t, storage::Entry> commits_;
  std::map<std::pair<int64_t, int64_t>, std::string> compacted_;  // by first and last version
  std::map<std::pair<int64_t, int64_t>, std::vector<storage::Entry>>
      parts_;                                                   // by version and count
  std::map<int64_t, std::vector<storage::Entry>> checkpoints_;  // complete ones
  std::map<int64_t, std::string> first_kept_paths_;
  int64_t earliest_ = 0;
  int64_t latest_ = -1;
};

}  // namespace tarn::delta
