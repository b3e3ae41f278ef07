#pragma once

#include <cstdint>

namespace tarn::cdc {

// How many events an apply took, and what they did to the table.
struct Counts {
  int64_t events = 0;
  int64_t stale = 0;  // Events that the table had already seen, or that a newer one superseded.
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
  int64_t ties = 0;  // Keys for which the order of arrival chose between upserts of one sequence.

  int64_t tied_deletes = 0;  // Keys whose delete lost to an upsert of the same sequence.
  int64_t incomplete = 0;    // New rows with a column that no event has listed.
  int64_t skipped = 0;       // Records that are not changes to the table, such as heartbeats.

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
