#pragma once

#include "pipeline/run/batch.h"

namespace tarn::pipeline {

// The positions of the datasets with those names, which are written as in SQL but unquoted.
std::set<size_t> FindDatasets(ClientContext& context, const Graph& graph,
                              const std::vector<std::string>& names);

// Refuses a full refresh that is forbidden, that would break a stream of the pipeline or, without
// `force`, that would lose rows.
void CheckMayRefresh(ClientContext& context, const Graph& graph, const std::set<size_t>& refreshed,
                     bool force);

// How far the dataset's flows have got; nothing if that cannot be read.
Checkpoint CheckpointBeforeRefresh(ClientContext& context, const Dataset& dataset);

// Replaces the dataset's table and its state, in one commit. `run_flows` runs all their batches.
// Gives the new version, if there is a table.
std::optional<int64_t> Refresh(ClientContext& context, const Dataset& dataset,
                               const std::function<void()>& run_flows);

}  // namespace tarn::pipeline
