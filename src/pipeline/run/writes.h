#pragma once

#include "pipeline/quality/expectation_filter.h"
#include "pipeline/sources/file_input.h"

// The ways in which a flow writes. Each runs the flow's query on what its streams now stand for,
// and calls `commit` once.
namespace tarn::pipeline {

struct Write {
  ClientContext& context;
  const Dataset& dataset;
  const Flow& flow;
  Target& target;
  ExpectationFilter& filter;
  bool quarantines;
  bool is_rehearsal;
  std::function<void(const cdc::State*, const cdc::Counts&, table::Change&, table::PendingFiles&)>
      commit;
};

// `file` is the snapshot, if the flow takes those.
void WriteAutoCdc(const Write& write, const files::File* file);
// An append or a mirror.
void WriteInsert(const Write& write);
void WriteView(const Write& write);

// The sequence of the snapshot in `file`, which the flow's stream must stand for. It comes from the
// first row, or else from the file's path.
std::optional<Value> SnapshotSequence(ClientContext& context, const Flow& flow,
                                      const files::File& file);

}  // namespace tarn::pipeline
