#pragma once

#include "cdc/counts.h"
#include "engine/dml/edit.h"
#include "sql/outcome.h"

// Helpers for the commands that change rows, to commit a change and to report it.
namespace tarn::sql {

// Commits a statement's changes to a table's rows. Returns nullopt if no file changed.
std::optional<table::Version> CommitRows(ClientContext& context, const table::TablePtr& table,
                                         const std::string& operation, engine::EditResult& edited,
                                         table::PendingFiles& pending);

// Adds the version that a write made, if any, to the summary and the counts of `outcome`.
Outcome WithVersion(Outcome outcome, const std::optional<table::Version>& version);

// The outcome of AUTO CDC or of a mirror.
Outcome DescribeApply(const std::string& table, const cdc::Counts& counts,
                      const std::optional<table::Version>& version);

}  // namespace tarn::sql
