#pragma once

#include "cdc/uncommitted_write.h"
#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

class Target;

// Makes a write to a pipeline's table take effect, in earnest or for a dry run.
class TargetCommitter {
 public:
  virtual ~TargetCommitter() = default;

  // Returns the new version, if there is one.
  virtual std::optional<table::Version> Commit(ClientContext& context, const Target& target,
                                               cdc::UncommittedWrite& write,
                                               table::PendingFiles& pending) const = 0;
};

// Commits to the table.
const TargetCommitter& RealCommitter();

// Stores nothing. The session is left seeing the table with its new schema, so that the flows which
// read the table can be checked too.
const TargetCommitter& DryRunCommitter();

}  // namespace tarn::pipeline
