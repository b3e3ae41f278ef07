#pragma once

#include <map>
#include <set>
#include <vector>

#include "base/json.h"
#include "files/debezium/position.h"

namespace tarn::files::debezium {

// The signs that one table's events come from more than one server, as after a failover or from
// shards. Positions in different servers' logs cannot be compared, so each needs its own epoch.
class Servers {
 public:
  // Notes an event. One object sees a run of events in the order in which they were written.
  void See(const Origin& origin, int64_t epoch, const std::optional<Place>& place);
  void Merge(const Servers& other);

  // What earlier batches have shown.
  void Restore(const Json& memory);
  void Save(Json& memory) const;

  // The topic.prefix of each connector whose events have been seen.
  std::set<std::string> Prefixes() const;

  // Fails if one epoch has events of two connectors, or if the log's positions have gone back.
  void CheckOnePerEpoch(const std::string& table) const;

 private:
  // A streamed change has two times: when the database made it, and when the connector emitted it.
  struct Change {
    // One server never logs this change below `other`, if it came later by both clocks. A replay is
    // later only by the connector's clock, and a long transaction only by the database's.
    bool Contradicts(const Change& other) const {
      return position.epoch == other.position.epoch && position < other.position &&
             earlier_ms > other.later_ms;
    }

    Position position;
    int64_t earlier_ms = 0;
    int64_t later_ms = 0;
  };

  // In the order of their positions.
  std::vector<Change> Samples() const;

  std::map<int64_t, std::set<std::string>> prefixes_;  // by epoch
  // A run of changes is represented by its two ends, and by one contradiction within it.
  std::optional<Change> lowest_;
  std::optional<Change> highest_;
  std::vector<Change> samples_;
};

}  // namespace tarn::files::debezium
