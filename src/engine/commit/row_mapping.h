#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/history/change_plan.h"

// Follows rows from the files that a commit removed to the files that it added.
namespace tarn::engine {

// Returns the positions, in each of `files`, of the rows that store an id. A new row stores none.
// `visit_ids` is given those ids, on many threads at once.
std::vector<table::Positions> FindStoredIds(
    ClientContext& context, const table::Table& table, std::span<const table::FileRows> files,
    const std::function<void(const Vector&)>& visit_ids = nullptr);

// Finds where a compaction has put some rows. Returns, for each of `copies`, the positions of the
// copies of `rows`. Returns nothing if some row has no copy, or if the rows would take too much
// memory.
//
// Rows are matched by their ids if they have any, and otherwise by all their values, so this works
// for any engine's compaction. Equal rows without ids are interchangeable.
std::optional<std::vector<table::Positions>> FindCopies(ClientContext& context,
                                                        const table::Table& table,
                                                        std::span<const table::FileRows> rows,
                                                        std::span<const table::FileRows> copies);

// Returns the rows among `difference.added` that were inserted, rather than updated or copied.
// Returns nothing if the table has neither row ids nor a primary key by which to tell.
std::optional<std::vector<table::FileRows>> FindInserted(ClientContext& context,
                                                         const table::Table& table,
                                                         const table::RowDifference& difference);

}  // namespace tarn::engine
