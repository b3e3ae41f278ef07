#pragma once

#include "cdc/counts.h"
#include "cdc/lookup/row_pool.h"
#include "cdc/scd2/event_log.h"

// The rules of type 2: from all the events of some keys, their versions. Values stay in a pool, and
// are compared a field at a time for all keys at once.
namespace tarn::cdc {

struct Happening {
  enum Origin : uint8_t {
    kLogged,
    kAdopted,  // from a row that no event wrote
    kImplied,  // by a truncate, or by a snapshot that may lack the key
    kSent,
  };

  uint32_t key;
  uint32_t row;  // in the pool
  std::string sequence;
  Mark mark;
  Origin origin;
  duck::Arrival arrival;
  std::string erased_to;
  bool is_void = false;  // it changes nothing, and need not be remembered
};

struct VersionOfKey {
  const Happening* start;
  uint32_t end_row = RowPool::kNullRow;  // whose start is this one's end
  size_t sources = 0;                    // where Timeline::source has its fields
};

class Timeline {
 public:
  Timeline(const Target& target, const RowPool& pool, std::vector<Happening> happenings,
           Counts& counts);

  // In the order of keys, and then of time.
  const std::vector<Happening>& happenings() const { return happenings_; }
  const std::vector<VersionOfKey>& versions() const { return versions_; }
  // The row of the pool that has that field's value.
  uint32_t source(const VersionOfKey& version, size_t field) const {
    return sources_[version.sources + field];
  }

 private:
  struct Interval : VersionOfKey {
    Happening* last_upsert = nullptr;
    bool touches_previous = false;
  };

  void VoidOutdated(std::span<Happening> of_key, Counts& counts) const;
  void VoidRepeats(Counts& counts);
  void CountTiedDeletes(Counts& counts) const;
  void Replay(std::span<Happening> of_key);
  void JoinIntervals();

  const Target& target_;
  const RowPool& pool_;
  std::vector<Happening> happenings_;
  std::vector<Interval> intervals_;
  std::vector<uint32_t> sources_;
  std::vector<VersionOfKey> versions_;
};

}  // namespace tarn::cdc
