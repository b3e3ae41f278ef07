#pragma once

#include <map>
#include <set>
#include <vector>

#include "engine/files/debezium/position.h"

namespace tarn::files::debezium {

// The signs that one table's events come from more than one server, as after a failover or from
// shards. Positions in different servers' logs cannot be compared, so each needs its own epoch.
class Servers {
 public:
  // These note an event. One object sees some events of one file, in the file's order.
  void SeeConnector(const Origin& origin, int64_t epoch);
  void SeePlace(const Origin& origin, const Place& place, const std::string& file, int64_t line);
  void Merge(const Servers& other);

  // What earlier batches have shown.
  void Restore(const Json& memory);
  void Save(Json& memory) const;

  // The topic.prefix of each connector whose events have been seen.
  std::set<std::string> Prefixes() const;

  // Whether an event was made later than any that earlier batches have shown. If that were
  // forgotten, its replay could pass for a failover.
  bool HasNewEvent() const;

  // Fails if one epoch has events of several connectors, or if the log's positions have gone back.
  void CheckOnePerEpoch(const std::string& table) const;

 private:
  // The two clocks may disagree, so each is compared only with itself.
  struct Stamp {
    Position position;
    int64_t made_ms = 0;     // by the database's clock
    int64_t emitted_ms = 0;  // by the connector's
  };

  // Some events of one epoch.
  struct Span {
    // Whether `next` lies below an event of the span, though it is newer than all of them by both
    // clocks. A replay is newer only by the connector's clock. A change that overtook a long
    // transaction is newer only by the database's.
    bool GoesBackTo(const Stamp& next) const;
    void Cover(const Stamp& stamp);
    bool is_remembered() const { return file.empty(); }

    Stamp first;    // the event that was emitted first
    Stamp highest;  // each member is the highest of any event
    // The place of the first event. A span of earlier batches has none.
    std::string file;
    int64_t line = 0;
  };

  // Joins the spans of each epoch into one, in the order in which they began. `check` is given the
  // joined span so far, and the next.
  std::vector<Span> JoinSpans(const std::function<void(const Span&, const Span&)>& check) const;

  std::map<int64_t, std::set<std::string>> prefixes_;  // by epoch
  std::vector<Span> spans_;
};

}  // namespace tarn::files::debezium
