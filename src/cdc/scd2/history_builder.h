#pragma once

#include "cdc/counts.h"
#include "cdc/lookup/row_pool.h"
#include "cdc/scd2/event_log.h"

// The rules of SCD type 2, which turn all the events of some keys into those keys' row versions.
namespace tarn::cdc {

// One event in the history of a key. The event's values are in a RowPool.
struct Event {
  enum Origin : uint8_t {
    kLogged,       // The event is from the event log.
    kPreexisting,  // The event stands for a stored row that no event wrote.
    kImplied,      // The event is a delete that a truncate or a snapshot implies.
    kSent,         // The event is from this batch.
    // The event stands for all of its key's earlier events. It has the start and all the values of
    // the version that they left current. If its header has a list, the list is a byte for each of
    // Target::fields, which is 0 if no event has set the field.
    kSummary,
  };

  // These bytes sort by key and then by sequence.
  static void AppendOrder(std::string& out, uint32_t key, std::string_view sequence);
  std::string_view sequence() const { return order.substr(sizeof(key)); }

  std::string_view order;
  uint32_t key = 0;  // The key's index in the slice.
  uint32_t row = 0;  // The event's row in the pool.
  EventHeader header;
  duck::Arrival arrival;
  std::string_view erased_to;  // For an erasure, the sequence at which the erasure ends.
  Origin origin = kSent;
  bool is_discarded = false;  // Whether the event changes nothing, and so need not be logged.
};

// The sequence below which a key's upserts have been erased.
struct ErasedUntil {
  uint32_t key = 0;
  std::string sequence;
};

// One row of a type 2 table: a key's values over a range of sequences.
struct VersionOfKey {
  const Event* start;
  const Event* end = nullptr;  // Null for a current version.
  size_t sources = 0;          // The offset of the version's fields, for HistoryBuilder::source.
};

// Replays all the events of a slice's keys, and gives the row versions that result. Values stay in
// the pool, and are compared one field at a time for all keys at once.
class HistoryBuilder {
 public:
  // Does all the work, and adds the stale events and the ties to `counts`. `target` and `pool` must
  // outlive the builder. `erased` carries a key's erasures from one builder to the next.
  HistoryBuilder(const Target& target, const RowPool& pool, const std::vector<Event>& events,
                 ErasedUntil& erased, Counts& counts);

  // Both lists are sorted by key, and then by sequence.
  const std::vector<Event>& events() const { return events_; }
  const std::vector<VersionOfKey>& versions() const { return versions_; }
  // Returns the pool row from which the version takes its value of Target::fields[field].
  uint32_t source(const VersionOfKey& version, size_t field) const {
    return sources_[version.sources + field];
  }

 private:
  // The range from one upsert's sequence to the next event's. JoinIntervals merges touching
  // intervals into one version if no tracked column differs.
  struct Interval : VersionOfKey {
    Event* last_upsert = nullptr;
    bool touches_previous = false;  // Whether the key's previous interval ends where this starts.
  };

  void Sort(const std::vector<Event>& events);
  void DiscardOutdated(std::span<Event> of_key, ErasedUntil& erased, Counts& counts) const;
  void DiscardRepeats(Counts& counts);
  void CountTiedDeletes(Counts& counts) const;
  void Replay(std::span<Event> of_key);
  bool Writes(const Event& upsert, size_t index, bool is_unset) const;
  void JoinIntervals();

  const Target& target_;
  const RowPool& pool_;
  std::vector<Event> events_;
  std::vector<Interval> intervals_;
  std::vector<uint32_t> sources_;
  std::vector<VersionOfKey> versions_;
};

}  // namespace tarn::cdc
