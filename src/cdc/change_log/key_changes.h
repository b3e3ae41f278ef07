#pragma once

#include "cdc/state/state.h"
#include "cdc/target.h"

// In a database's log, an update that changes a key is a delete and an insert at one sequence. The
// insert lacks the large values that did not change, and must take them from the old key's row.
namespace tarn::cdc {

// What the log says of one batch. Sequences are ordered bytes.
struct KeyChanges {
  std::set<std::string> partial_inserts;  // the sequences of the inserts that lack values
  std::vector<size_t> columns;            // the positions of the columns that any of them may lack
  std::vector<std::string> truncates;     // sorted: the truncates and the full snapshots
  bool may_omit_values = false;           // a later batch may begin with such an insert
  bool finds_inserts = false;  // the log cannot say: any upsert at a delete's sequence may be one
  bool shares_sequences = false;  // so a delete and an insert need not be one update
};

// Adds an upsert to `events` for each changed key, with the old key's values, and updates the notes
// in `state` by which a later batch can finish what this one began. True if the notes have changed.
//
// Fails if those values have gone for good, or if a key changes to one that another row still has.
bool CarryValuesOver(ClientContext& context, const Target& target, const KeyChanges& changes,
                     dd::ColumnDataCollection& events, State& state, table::PendingFiles& pending);

// Drops the deleted row that the notes may hold, for an erasure. True if there was one.
bool ForgetDeletedRow(ClientContext& context, const Target& target, State& state,
                      table::PendingFiles& pending);

}  // namespace tarn::cdc
