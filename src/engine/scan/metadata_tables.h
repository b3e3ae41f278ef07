#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// A table's own metadata as rows, under Spark's column names.
namespace tarn::engine {

// Whether `name` is snapshots, refs, files or partitions.
bool IsMetadataTable(std::string_view name);

// The last two describe `version`, which may be null.
QueryNodePtr MetadataTable(ClientContext& context, const table::Table& table, std::string_view name,
                           const table::Version* version);

// Every retained version, newest first.
QueryNodePtr History(const table::Table& table);

}  // namespace tarn::engine
