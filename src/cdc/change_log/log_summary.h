#pragma once

#include "cdc/events/flow_sink.h"

// Acts on what a flow's change logs say of their tables as a whole, once their events are in.
namespace tarn::cdc {

struct LogOutcome {
  // Fails if the apply met a tie that the log's positions cannot settle, and forgets those that are
  // the log's way to write an update.
  void CheckOrder(Counts& counts) const;

  bool needs_commit = false;  // for what must be remembered, even if no row changes
  bool shares_positions = false;
  bool reinserts = false;
};

// Adds the logs' new full snapshots to `truncate_sequences`, which has the batch's truncates, and
// the values that changed keys carry over to `events`. `state` is given what the logs want
// remembered.
LogOutcome FinishLogs(ClientContext& context, const Flow& flow, const FlowSink& sink,
                      Target& target, State& state, dd::ColumnDataCollection& events,
                      std::vector<Sequence>& truncate_sequences, table::PendingFiles& pending);

}  // namespace tarn::cdc
