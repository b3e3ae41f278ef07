#pragma once

#include "pipeline/sources/files/seen_file_log.h"

namespace tarn::pipeline {

// What a flow keeps about the files that it has read and that are gone, once its SeenFileLog has
// dropped them. A file can come back, as from a backup or with a disk that was not mounted, and
// must not be read twice. So each file leaves an 8-byte fingerprint for a week. After that only the
// span of the files' modification times is left, and a file within that span is refused. Not
// thread-safe.
class ForgottenFiles {
 public:
  static constexpr int64_t kFingerprintAgeMs = 7 * int64_t{86'400'000};

  // `offset` is the JSON of a flow's offset, and `paths` end with the paths that Save gave. Returns
  // how many of `paths` are this object's.
  size_t Load(const nlohmann::ordered_json& offset, std::span<const std::string> paths);
  bool empty() const { return state_.groups.empty() && !state_.expired; }

  // Returns an entry for `file` if it has the fingerprint of a forgotten file. `has_new_sources` is
  // as in FindMoved.
  std::optional<SeenFile> Recognize(storage::ObjectStore& store, const storage::FileStatus& file,
                                    bool has_new_sources);
  // Fails if `file` could be one whose fingerprint has expired.
  void CheckIsNew(const storage::FileStatus& file) const;

  // Adds the state with `gone` to the `offset` and the `paths` of the table's next commit. The new
  // state is visible only after a Load.
  void Save(storage::ObjectStore& store, const SeenFiles& gone, int64_t now_ms,
            const table::Table& table, table::PendingFiles& pending, nlohmann::ordered_json& offset,
            std::vector<std::string>& paths);

 private:
  // A range of modification times. Both ends are inclusive.
  struct Span {
    bool Contains(int64_t millis) const { return oldest_ms <= millis && millis <= newest_ms; }
    void Add(const Span& other);

    int64_t oldest_ms = INT64_MAX;
    int64_t newest_ms = INT64_MIN;
  };

  // One file of fingerprints.
  struct Group {
    std::string path;
    int64_t forgotten_ms;
    Span modified;
  };

  // All that is stored, apart from the fingerprints.
  struct Summary {
    std::vector<Group> groups;  // The oldest comes first.
    std::optional<Span> expired;
  };

  const std::vector<uint64_t>& FingerprintsOf(storage::ObjectStore& store, const Group& group);
  void AddGroup(storage::ObjectStore& store, const SeenFiles& gone, int64_t now_ms,
                const table::Table& table, table::PendingFiles& pending, Summary& next);

  Summary state_;
  std::map<std::string, std::vector<uint64_t>> held_;  // Sorted fingerprints, by their file's path.
};

}  // namespace tarn::pipeline
