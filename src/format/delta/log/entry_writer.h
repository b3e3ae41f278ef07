#pragma once

#include <string>
#include <utility>
#include <vector>

#include "format/delta/files/files.h"

namespace tarn::delta {

using Actions = std::vector<std::pair<std::string, Json>>;  // each with its kind

// Turns a change into a log entry. The constructor writes the deletion vectors, which serve every
// attempt to commit it.
class EntryWriter {
 public:
  // `schema` is the one that the change's files were written with. `next` and `change` must outlive
  // the writer.
  EntryWriter(const std::string& location, const Metadata& next, const table::Schema& schema,
              const table::Change& change, table::PendingFiles& files);

  // Tells the entry from any other.
  const std::string& id() const { return id_; }

  // Also takes these files out of the table.
  void RemoveAll(const Snapshot& snapshot);

  // The entry that follows `base`, whose metadata is `before` unless it has none.
  Actions Attempt(const Snapshot& base, const Metadata* before, int64_t timestamp_ms) const;

 private:
  void Remove(const Json& add);
  void AddDeletes(const std::string& location, table::PendingFiles& files);
  Json CommitInfo(const Snapshot& base, int64_t timestamp_ms) const;
  void TrackRows(const Snapshot& base, const Metadata* before, Actions& actions) const;

  const Metadata& next_;
  const table::Change& change_;
  std::string id_;
  Actions file_actions_;
  std::map<std::string, int64_t> metrics_;
};

}  // namespace tarn::delta
