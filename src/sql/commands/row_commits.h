#pragma once

#include "cdc/counts.h"
#include "engine/dml/edit.h"
#include "sql/outcome.h"

// What the commands that change rows share: committing, and saying what was committed.
namespace tarn::sql {

// Commits what a statement did to a table's rows, unless it did nothing.
std::optional<table::Version> CommitRows(ClientContext& context, const table::TablePtr& table,
                                         const std::string& operation, engine::Edited& edited,
                                         table::PendingFiles& pending);

// Adds the version that a write made to the summary and the counts of `outcome`.
Outcome WithVersion(Outcome outcome, const std::optional<table::Version>& version);

// The outcome of AUTO CDC or of a mirror.
Outcome DescribeApply(const std::string& table, const cdc::Counts& counts,
                      const std::optional<table::Version>& version);

}  // namespace tarn::sql
