#pragma once

#include <string>
#include <utility>
#include <vector>

#include "format/delta/files/deletion_vector.h"
#include "format/delta/files/files.h"

namespace tarn::delta {

// The actions of one log entry, each with its kind, such as "add".
using Actions = std::vector<std::pair<std::string, Json>>;

// Turns a change into the actions of a log entry. The constructor writes the deletion vectors once,
// and every attempt to commit the change reuses them. Not thread-safe.
class EntryWriter {
 public:
  // `next` is the table's metadata after the change. The change's files must have been written with
  // `schema`. `next` and `change` must outlive the writer.
  EntryWriter(const std::string& location, const DeltaMetadata& next, const table::Schema& schema,
              const table::Change& change, table::PendingFiles& files);

  // A random id, which the entry records as its "txnId".
  const std::string& id() const { return id_; }

  // Makes the entry also remove every live file of `snapshot`, as replacing a table does.
  void RemoveAll(const DeltaSnapshot& snapshot);

  // Builds the entry that follows `base`. `before` is the metadata of `base`, or null if the table
  // is new.
  Actions BuildEntry(const DeltaSnapshot& base, const DeltaMetadata* before,
                     int64_t timestamp_ms) const;

 private:
  void Remove(const Json& add);
  void AddDeletes(VectorWriter& vectors);
  void AddVector(VectorWriter& vectors, const table::Positions& positions, int64_t row_count,
                 Json& add);
  Json CommitInfo(const DeltaSnapshot& base, int64_t timestamp_ms) const;
  // If the table tracks rows, gives row ids to the added files and raises the high-water mark.
  void TrackRows(const DeltaSnapshot& base, const DeltaMetadata* before, Actions& actions) const;

  const DeltaMetadata& next_;
  const table::Change& change_;
  std::string id_;
  Actions file_actions_;
  std::map<std::string, int64_t> metrics_;
};

}  // namespace tarn::delta
