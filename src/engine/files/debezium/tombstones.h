#pragma once

#include "engine/files/debezium/position.h"
#include "engine/files/records/records.h"

namespace tarn::files::debezium {

// Finds the tombstones of a topic that stand for deletes, and gives each a position in the log.
//
// The connector sends a tombstone right after each delete, and then the tombstone says nothing new.
// But compaction removes the delete first. A tombstone that is left alone ranks just above the
// events that were sent before it, and so below any later insert of its key.
class TombstoneTracker {
 public:
  // The delete that a tombstone stands for.
  struct Delete {
    std::string table;       // As EventPart::table_.
    std::string short_name;  // As SourceInfo::table.
    std::optional<EventLocation> location;
  };

  // One tracker sees consecutive records of one partition, and the trackers are then merged.
  void SeeEvent(const Records& partition, const StoredRecord& record, const std::string& table,
                std::string_view short_name, const std::optional<EventLocation>& location,
                bool is_delete);
  void SeeTombstone(const Records& partition, const StoredRecord& record);
  void Merge(const TombstoneTracker& other);

  // Decides about each tombstone, and sets the next memory of each of `partitions`. Returns the
  // deletes. Fails if a tombstone could be of several tables.
  std::vector<const Delete*> Resolve(std::span<const Records* const> partitions);
  // After Resolve: returns null unless the tombstone stands for a delete.
  const Delete* Find(const Records& partition, int64_t offset) const;

 private:
  // A run of events, or one tombstone that does not follow its delete within a part.
  struct Run {
    void Cover(int64_t later_ms, const std::string& table,
               const std::optional<EventLocation>& location);
    void Cover(const Run& later);

    bool is_tombstone = false;
    int64_t timestamp_ms = 0;  // Of the last record.
    uint64_t key = 0;  // A hash of the key of a tombstone, or of a delete that ends the run.
    Delete highest;
    bool mixes_tables = false;
  };
  using Place = std::pair<const Records*, int64_t>;

  static std::optional<Run> Load(const std::string& memory);
  static std::string Save(const Run& run);

  std::map<Place, Run> runs_;  // By their first offsets.
  std::map<Place, Delete> deletes_;
};

}  // namespace tarn::files::debezium
