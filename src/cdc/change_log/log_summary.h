#pragma once

#include "cdc/events/auto_cdc_sink.h"

// Acts on what a flow's change logs report about their source tables as a whole, once all of a
// batch's events have been read.
namespace tarn::cdc {

// What FinishLogs has learned that matters after the apply.
struct LogOutcome {
  // Fails if the apply met a delete and an upsert at one position, and the log cannot say which
  // came last. Clears the count of such ties if they are how the log writes an update.
  void CheckOrder(Counts& counts) const;

  bool needs_commit = false;      // Whether the state must be committed, even if no row changes.
  bool shares_positions = false;  // Whether two changes to one row can have the same position.
  bool reinserts = false;         // Whether an update can be a delete and an insert of one key.
};

// Adds the logs' new full snapshots to `truncate_sequences`, which already has the batch's
// truncates. Adds upserts to `events` that carry values over to changed keys. Stores in `state`
// what the logs need for their next batch.
LogOutcome FinishLogs(ClientContext& context, const AutoCdcClauses& clauses,
                      const AutoCdcSink& sink, Target& target, State& state,
                      dd::ColumnDataCollection& events, std::vector<Sequence>& truncate_sequences,
                      table::PendingFiles& pending);

}  // namespace tarn::cdc
