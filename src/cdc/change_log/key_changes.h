#pragma once

#include "cdc/state/state.h"
#include "cdc/target.h"

// In a database's log, an update that changes a key is a delete and an insert at one sequence. The
// insert lacks the large values that did not change, such as PostgreSQL's TOAST values, so those
// values must be carried over from the old key's row.
namespace tarn::cdc {

// What a change log reports about the changes of key in one batch. Sequences are ordered bytes.
struct KeyChangeReport {
  bool IsBelowTruncate(const std::string& sequence) const {
    return !truncates.empty() && sequence < truncates.back();
  }

  std::set<std::string> partial_inserts;      // The sequences of the inserts that lack values.
  std::set<std::string> overlapping_inserts;  // Those that a snapshot may already have.
  std::set<std::string> moving_deletes;       // The deletes that are known to be half of a change.
  std::vector<size_t> columns;         // The positions of the columns that an insert may lack.
  std::vector<std::string> truncates;  // The sequences of truncates and full snapshots, sorted.
  bool may_omit_values = false;        // Whether a later batch may begin with a partial insert.
  // Set if the log cannot report `partial_inserts`. Any upsert that has a delete's sequence may
  // then be a partial insert.
  bool finds_inserts = false;
  // Set if unrelated changes can have one sequence, so that a delete and an insert at that sequence
  // need not be one update.
  bool shares_sequences = false;
};

// An error that may go away if the batch has later events too.
class NeedsLaterEvents : public Error {
 public:
  using Error::Error;
};

// Adds an upsert to `events` for each changed key, with the old key's values. Updates the notes in
// `state`, by which a later batch can finish a change of key that this batch began. Returns whether
// the notes have changed.
//
// Fails if the old key's values are gone for good, or if a row takes a key that another row still
// has.
bool CarryValuesOver(ClientContext& context, const Target& target, const KeyChangeReport& changes,
                     dd::ColumnDataCollection& events, State& state, table::PendingFiles& pending);

// Removes the values of deleted rows from the notes, for a purge. Returns whether the notes held
// such a row.
bool PurgeDeletedRow(ClientContext& context, const Target& target, State& state,
                     table::PendingFiles& pending);

}  // namespace tarn::cdc
