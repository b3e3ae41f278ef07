#pragma once

#include "engine/duck/duckdb.h"
#include "engine/tasks/tasks.h"
#include "format/table/table.h"

// Changes that copy stored rows into new files. Nothing here commits.
namespace tarn::engine {

// Merges small files, and rewrites those with many deleted rows or an old partitioning. With a
// `where`, in which the table is `alias`, only files that have such a row are considered.
table::Change Optimize(ClientContext& context, const table::TablePtr& table,
                       const std::string& alias, ParsedExpr where, table::PendingFiles& pending);

// Merges files of like size once enough have gathered, and rewrites those that have lost a tenth of
// their rows. Called after every commit, it copies a row only a logarithmic number of times.
table::Change MergeTiers(ClientContext& context, const table::Table& table,
                         table::PendingFiles& pending);

// Rewrites every file that may hold a deleted row or a dropped column.
table::Change PurgeDeletes(ClientContext& context, const table::Table& table,
                           table::PendingFiles& pending);

// A worker's part of one of those.
std::string RunCompactTask(ClientContext& context, Task& task, table::PendingFiles& pending);

// Brings back the columns and rows of `version`. Rows that have gone since are copied, with their
// ids, so the result needs no file that VACUUM might be removing.
table::Change Restore(ClientContext& context, const table::Table& table,
                      const table::Version& version, table::PendingFiles& pending);

}  // namespace tarn::engine
