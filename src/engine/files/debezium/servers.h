#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/files/debezium/position.h"

namespace tarn::files::debezium {

// Detects that one table's events come from more than one server, as after a failover or from
// shards. Positions in different servers' logs cannot be compared, so each server needs a separate
// epoch.
class ServerTracker {
 public:
  // These two record an event. One tracker sees consecutive events of one file, in the file's
  // order, and the trackers are then merged.
  void SeeConnector(const SourceInfo& source_info, int64_t epoch);
  void SeeLocation(const SourceInfo& source_info, const EventLocation& location,
                   const std::string& file, int64_t line);
  void Merge(const ServerTracker& other);

  // Load and store what earlier batches have shown, as members of a table's memory.
  void Restore(const Json& memory);
  void Save(Json& memory) const;

  // The topic.prefix of each connector whose events have been seen.
  std::set<std::string> Prefixes() const;

  // Whether some event was made later than every event of earlier batches. The memory must then be
  // committed, or a replay of that event could be mistaken for a failover.
  bool HasNewEvent() const;

  // Fails if one epoch has events of several connectors, or if the log's positions have gone back.
  // The advice depends on whether the events are from a topic.
  void CheckOnePerEpoch(const std::string& table, bool is_topic) const;

 private:
  // An event's position and times. The two clocks may disagree, so each clock is compared only with
  // itself.
  struct Stamp {
    LogPosition position;
    int64_t made_ms = 0;     // By the database's clock.
    int64_t emitted_ms = 0;  // By the connector's clock.
  };

  // A run of events of one epoch, within which the log does not go back.
  struct Span {
    // Whether `next` has a lower position than some event of the span, though `next` is newer than
    // all of the span's events by both clocks. A replay is newer only by the connector's clock. A
    // change that overtook a long transaction is newer only by the database's clock.
    bool GoesBackTo(const Stamp& next) const;
    void Cover(const Stamp& stamp);
    bool is_restored() const { return file.empty(); }

    Stamp first;    // The event that was emitted first.
    Stamp highest;  // Each member is the highest of any event.
    // Where the first event is. A span that was restored from earlier batches has no file.
    std::string file;
    int64_t line = 0;
  };

  // Joins the spans of each epoch into a single span, in the order in which they began. Before each
  // join, `check` is called with the joined span so far and the next span.
  std::vector<Span> JoinSpans(const std::function<void(const Span&, const Span&)>& check) const;

  std::map<int64_t, std::set<std::string>> prefixes_;  // By epoch.
  std::vector<Span> spans_;
};

}  // namespace tarn::files::debezium
