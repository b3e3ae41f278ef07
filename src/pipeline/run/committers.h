#pragma once

#include "cdc/uncommitted_write.h"
#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

class FlowTarget;

// Makes a write to a pipeline's table take effect, either for real or for a dry run.
class TargetCommitter {
 public:
  virtual ~TargetCommitter() = default;

  // Returns the new version, if there is one.
  virtual std::optional<table::Version> Commit(ClientContext& context, FlowTarget& target,
                                               cdc::UncommittedWrite& write,
                                               table::PendingFiles& pending) const = 0;
};

// Returns the committer that commits to the table.
const TargetCommitter& RealCommitter();

// Returns a committer that stores nothing. The session is left seeing the table with its new
// schema, so that the flows which read the table can be checked too.
const TargetCommitter& DryRunCommitter();

// Returns a committer that stores nothing, and leaves the session as it is.
const TargetCommitter& DiscardingCommitter();

}  // namespace tarn::pipeline
