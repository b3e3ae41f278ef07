#pragma once

#include "cdc/counts.h"
#include "cdc/lookup/row_pool.h"
#include "cdc/scd2/event_log.h"

// The rules of type 2: from all the events of some keys, their versions. Values stay in a pool, and
// are compared a field at a time for all keys at once.
namespace tarn::cdc {

struct Event {
  enum Origin : uint8_t {
    kLogged,
    kAdopted,  // from a row that no event wrote
    kImplied,  // by a truncate, or by a snapshot that may lack the key
    kSent,
  };

  uint32_t key;
  uint32_t row;  // in the pool
  std::string sequence;
  EventHeader mark;
  Origin origin;
  duck::Arrival arrival;
  std::string erased_to;
  bool is_void = false;  // it changes nothing, and need not be remembered
};

struct VersionOfKey {
  const Event* start;
  uint32_t end_row = RowPool::kNullRow;  // whose start is this one's end
  size_t sources = 0;                    // where HistoryBuilder::source has its fields
};

class HistoryBuilder {
 public:
  HistoryBuilder(const Target& target, const RowPool& pool, std::vector<Event> happenings,
                 Counts& counts);

  // In the order of keys, and then of time.
  const std::vector<Event>& happenings() const { return events_; }
  const std::vector<VersionOfKey>& versions() const { return versions_; }
  // The row of the pool that has that field's value.
  uint32_t source(const VersionOfKey& version, size_t field) const {
    return sources_[version.sources + field];
  }

 private:
  struct Interval : VersionOfKey {
    Event* last_upsert = nullptr;
    bool touches_previous = false;
  };

  void VoidOutdated(std::span<Event> of_key, Counts& counts) const;
  void VoidRepeats(Counts& counts);
  void CountTiedDeletes(Counts& counts) const;
  void Replay(std::span<Event> of_key);
  void JoinIntervals();

  const Target& target_;
  const RowPool& pool_;
  std::vector<Event> events_;
  std::vector<Interval> intervals_;
  std::vector<uint32_t> sources_;
  std::vector<VersionOfKey> versions_;
};

}  // namespace tarn::cdc
