#pragma once

#include "pipeline/quality/expectation_filter.h"
#include "pipeline/sources/flow_inputs.h"

// The ways in which a flow writes. Each Write function runs the flow's query and writes the new
// files, and the caller commits them.
namespace tarn::pipeline {

// What every write of a flow works with.
struct WriteContext {
  ClientContext& context;
  const Dataset& dataset;
  const Flow& flow;
  FlowTarget& target;
  ExpectationFilter& filter;
  table::PendingFiles& pending;
  bool quarantines = false;  // Whether a row that the table cannot take goes to quarantine.
};

// Runs an append, a mirror or AUTO CDC on the batch that the flow's streams have been set to.
// Returns nothing if the input so far has no values from which to infer any column.
std::optional<cdc::UncommittedWrite> WriteStreams(const WriteContext& write, FlowInputs& inputs);

// Wraps the query in a plain SELECT, in which expectations see the query's columns under the
// table's `names`.
QueryNodePtr Wrapped(const WriteContext& write, QueryNodePtr query,
                     const std::vector<std::string>& names);

// Returns the sequence of the snapshot in `file`, to which the flow's stream must already be set.
// The sequence comes from the file's first row or, if the file has no rows, from its path. Returns
// nothing if neither gives a sequence.
std::optional<Value> SnapshotSequence(ClientContext& context, const Flow& flow,
                                      const files::File& file);

}  // namespace tarn::pipeline
