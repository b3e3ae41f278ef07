#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// Metadata tables, which show a table's metadata as rows, under Spark's column names.
namespace tarn::engine {

// Whether `name` is snapshots, refs, files or partitions.
bool IsMetadataTable(std::string_view name);

// A query for the metadata table `name`. The files and partitions tables describe `version`, and
// are empty if it is null.
QueryNodePtr MetadataTable(ClientContext& context, const table::Table& table, std::string_view name,
                           const table::Version* version);

// A query with a row for every retained version, newest first, as DESCRIBE HISTORY shows.
QueryNodePtr History(const table::Table& table);

}  // namespace tarn::engine
