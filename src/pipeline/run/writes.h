#pragma once

#include "pipeline/quality/expectation_filter.h"
#include "pipeline/sources/file_input.h"

// The ways in which a flow writes. Each function runs the flow's query and writes the new files,
// and its caller commits them.
namespace tarn::pipeline {

// What every write of a flow works with.
struct WriteContext {
  ClientContext& context;
  const Dataset& dataset;
  const Flow& flow;
  Target& target;
  ExpectationFilter& filter;
  table::PendingFiles& pending;
  bool quarantines = false;  // Whether a row that the table cannot take goes to quarantine.
};

// Runs an append, a mirror or AUTO CDC on what the flow's streams now give. `files` is the flow's
// file input. Returns nothing if its files so far have no values from which to infer any column.
std::optional<cdc::UncommittedWrite> WriteStreams(const WriteContext& write, FileInput& files);

// Refuses to put a materialized view in the place of a table that has rows of its own.
void CheckMayHoldView(const Dataset& dataset, const Checkpoint& checkpoint);

// Replaces a materialized view's rows with those of its query.
cdc::UncommittedWrite WriteView(const WriteContext& write);

// Gives a materialized view's table the columns of its query, and reads no rows.
cdc::UncommittedWrite WriteViewColumns(const WriteContext& write);

// The sequence of the snapshot in `file`, which the flow's stream must stand for. It comes from the
// first row, or else from the file's path.
std::optional<Value> SnapshotSequence(ClientContext& context, const Flow& flow,
                                      const files::File& file);

}  // namespace tarn::pipeline
