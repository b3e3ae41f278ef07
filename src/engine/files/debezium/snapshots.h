#pragma once

#include <map>
#include <vector>

#include "base/json.h"
#include "engine/files/debezium/position.h"

namespace tarn::files::debezium {

// Tracks the full snapshots of one source table, and ranks them among the table's streamed changes.
// An event's rank is the position that the event gets as its _sequence.
//
// In some databases, changes can be streamed below a snapshot's position. There, a table's first
// snapshot ranks below every change of its epoch: the snapshot's log is 0, and the changes' log is
// 1. A later snapshot must outrank the changes before it, so that snapshot ranks at its real
// position, and the changes that the connector emitted afterwards are lifted above that position.
class SnapshotTracker {
 public:
  // Records an event. One tracker sees consecutive events in the order in which they were written,
  // and the trackers are then merged.
  void See(const EventLocation& location);
  void Merge(const SnapshotTracker& other);

  // Load and store what earlier batches have shown.
  void Restore(const Json& memory);
  Json Save() const;

  // Groups the rows that have been seen into snapshots, and ranks each snapshot. `has_unknown_past`
  // says that the table has had events of which it has no memory. The methods below are valid only
  // after this call.
  void AssignRanks(bool has_unknown_past);

  // The event's _sequence.
  LogPosition Rank(const EventLocation& location) const;
  // Whether a snapshot may already have a change that the source made at this time. PostgreSQL's
  // connector reads a table later than its snapshot's position, unless it has just made its slot.
  bool MayInclude(int64_t made_ms) const;
  // The lowest rank of each snapshot that replaces earlier events.
  std::vector<LogPosition> ReplacingRanks() const { return Ranks(true); }
  // The lowest rank of each snapshot that no event is known to precede.
  std::vector<LogPosition> InitialRanks() const { return Ranks(false); }
  // Fails if a snapshot was taken after a change that has a higher position in the same epoch.
  // ServerTracker cannot detect that case, because it ignores the snapshots of PostgreSQL and
  // MongoDB.
  void CheckOneServer(const std::string& table, bool is_topic) const;

 private:
  // The rows of one snapshot, or a range of those rows.
  struct Run {
    LogPosition first;
    LogPosition last;
    int64_t emitted_ms = 0;
    bool is_begun = false;       // The run includes the snapshot's first row.
    bool is_ended = false;       // The run includes the snapshot's last row.
    bool streams_below = false;  // See EventLocation::streams_below_snapshots.

    bool replaces = false;  // The snapshot replaces earlier events.
    // Where the rows rank. Once a batch has been applied, the rank must never change.
    std::optional<LogPosition> rank;
  };

  void Add(const Run& run);
  std::vector<LogPosition> Ranks(bool replaces) const;
  bool IsSameSnapshot(const Run& earlier, const Run& later) const;
  bool HasStreamBefore(const Run& run, int64_t lowest_epoch) const;

  std::map<LogPosition, Run> seen_;  // By first position.
  // A sample of the streamed changes, with the times at which they were emitted.
  std::map<LogPosition, int64_t> streamed_;
  std::optional<std::pair<LogPosition, int64_t>> last_streamed_;
  std::vector<Run> snapshots_;  // The result of AssignRanks.
};

}  // namespace tarn::files::debezium
