#pragma once

#include "pipeline/run/batch.h"

// A full refresh rebuilds a table from all of its input, in one commit.
namespace tarn::pipeline {

// Returns the positions in `graph` of the named datasets. The names are written as in SQL, but
// without quotes. Fails if the pipeline has no such dataset.
std::set<size_t> FindDatasets(ClientContext& context, const Graph& graph,
                              const std::vector<std::string>& names);

// A full refresh of a replica, or of one of its tables, which the replica does as a copy.
struct ReplicaRefresh {
  size_t position;
  std::optional<catalog::TableName> table;
};

// Removes the replicas and their tables from the options' `full_refresh`, and returns them.
std::vector<ReplicaRefresh> TakeReplicaRefreshes(ClientContext& context, const Graph& graph,
                                                 RunOptions& options);

// Refuses a full refresh that a table's property forbids, or that would break one of the pipeline's
// streams. Without `force`, it also refuses a full refresh that could lose rows.
void CheckMayRefresh(ClientContext& context, const Graph& graph, const std::set<size_t>& refreshed,
                     bool force);

// Returns the dataset's checkpoint, or an empty checkpoint if the stored one is lost or damaged.
Checkpoint CheckpointBeforeRefresh(ClientContext& context, const Dataset& dataset);

// Replaces the dataset's table and its state, in one transaction. `run_flows` must run all the
// batches of the dataset's flows. Returns the new version's label, or nothing if there is no table.
std::optional<int64_t> Refresh(ClientContext& context, const Dataset& dataset,
                               const std::function<void()>& run_flows);

}  // namespace tarn::pipeline
