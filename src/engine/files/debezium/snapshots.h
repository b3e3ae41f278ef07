#pragma once

#include <map>
#include <vector>

#include "base/json.h"
#include "engine/files/debezium/position.h"

namespace tarn::files::debezium {

// The full snapshots of one source table, and how they rank among its streamed changes.
//
// Where changes can be streamed below a snapshot's position, a table's first snapshot ranks below
// every change of its epoch: its log is 0, and theirs is 1. A later snapshot must outrank the
// changes before it, so it ranks at its own position, and the changes that the connector emitted
// after it are lifted above it.
class Snapshots {
 public:
  // Notes an event. One object sees a run of events in the order in which they were written.
  void See(const Place& place);
  void Merge(const Snapshots& other);

  // What earlier batches have shown.
  void Restore(const Json& memory);
  Json Save() const;

  // Groups what has been seen into snapshots. `has_unknown_past` says that the table has had events
  // of which nothing is remembered.
  void Settle(bool has_unknown_past);

  // These are for after Settle.
  Position Rank(const Place& place) const;
  // The lowest rank of each snapshot that replaces earlier events.
  std::vector<Position> Replacing() const { return Ranks(true); }
  // The same for a snapshot that nothing is known to have come before.
  std::vector<Position> Beginning() const { return Ranks(false); }
  // Fails if a snapshot was taken after a change that has a higher position in the same epoch.
  // Servers cannot see that, since it passes over the snapshots of PostgreSQL and MongoDB.
  void CheckOneServer(const std::string& table) const;

 private:
  // The rows of one snapshot, or some of them.
  struct Run {
    Position first;
    Position last;
    int64_t emitted_ms = 0;
    bool is_begun = false;  // the snapshot's first row is among them
    bool is_ended = false;
    bool is_mobile = false;  // as Place::streams_below_snapshots

    bool replaces = false;
    // Where the rows rank. Once a batch has been applied, this can never change.
    std::optional<Position> rank;
  };

  void Add(const Run& run);
  std::vector<Position> Ranks(bool replaces) const;
  bool IsSameSnapshot(const Run& earlier, const Run& later) const;
  bool HasStreamBefore(const Run& run, int64_t lowest_epoch) const;

  std::map<Position, Run> seen_;  // by first position
  // A few streamed changes, with the times at which they were emitted.
  std::map<Position, int64_t> streamed_;
  std::optional<std::pair<Position, int64_t>> last_streamed_;
  std::vector<Run> snapshots_;
};

}  // namespace tarn::files::debezium
