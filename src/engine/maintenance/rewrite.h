#pragma once

#include "engine/duck/duckdb.h"
#include "engine/tasks/tasks.h"
#include "format/table/table.h"

// Compaction, purging and restoring: the changes that copy stored rows into new files. Nothing here
// commits.
namespace tarn::engine {

// OPTIMIZE: merges small files, and rewrites files that have many deleted rows or an old
// partitioning. If `where` is not null, only files that have a matching row are considered. `alias`
// is the table's name in `where`.
table::Change Optimize(ClientContext& context, const table::TablePtr& table,
                       const std::string& alias, ParsedExpr where, table::PendingFiles& pending);

// Size-tiered compaction. Returns the files of similar size of which there are enough to merge, and
// the files that have lost a third of their rows. Even if these are merged after every commit, a
// row is copied only a logarithmic number of times.
std::vector<table::LiveFilePtr> FilesDueForMerge(const table::Table& table);
table::Change MergeFiles(ClientContext& context, const table::Table& table,
                         const std::vector<table::LiveFilePtr>& files,
                         table::PendingFiles& pending);

// Rewrites every file that may hold a deleted row or a dropped column.
table::Change PurgeDeletes(ClientContext& context, const table::Table& table,
                           table::PendingFiles& pending);

// Runs a TaskKind::kCompact task, a worker's share of one of the functions above. Returns the new
// files, serialized.
std::string RunCompactTask(ClientContext& context, Task& task, table::PendingFiles& pending);

// RESTORE: brings back the columns and rows of `version`. Rows that have been removed since are
// copied, with their ids, so the result needs no file that VACUUM might be removing.
table::Change Restore(ClientContext& context, const table::Table& table,
                      const table::Version& version, table::PendingFiles& pending);

}  // namespace tarn::engine
