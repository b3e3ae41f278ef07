#pragma once

#include <cstdint>

namespace tarn::cdc {

// What an apply did.
struct Counts {
  int64_t events = 0;
  int64_t stale = 0;  // events that the table had already seen, or seen superseded
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t ties = 0;  // keys for which arrival chose between upserts of one sequence

  int64_t tied_deletes = 0;  // keys whose delete lost to an upsert of the same sequence
  int64_t incomplete = 0;    // new rows with a column that no event has listed
  int64_t skipped = 0;       // records that are no change to the table, such as heartbeats

  Counts& operator+=(const Counts& other) {
    events += other.events;
    stale += other.stale;
    inserted += other.inserted;
    updated += other.updated;
    deleted += other.deleted;
    ties += other.ties;
    tied_deletes += other.tied_deletes;
    incomplete += other.incomplete;
    skipped += other.skipped;
    return *this;
  }
};

}  // namespace tarn::cdc
