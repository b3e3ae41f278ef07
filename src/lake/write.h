#pragma once

#include "bridge/duckdb.h"
#include "bridge/parquet_writer.h"
#include "table/table.h"

namespace tarn::lake {

// Where and how a table with these properties wants its data files.
bridge::ParquetWriter::Options DataFileOptions(const table::Table& table);

struct Destination {
  table::TablePtr table;
  // For each of the query's columns, its position among the table's visible ones. The others take
  // their defaults.
  std::vector<size_t> positions;
  bool is_new = false;  // so that it commits even if there are no rows
};

struct Appended {
  int64_t rows = 0;
  std::optional<table::Version> version;
};

// Adds a query's rows to a table in one commit. `choose` is given the query's columns.
Appended Append(ClientContext& context, QueryNodePtr query,
                const std::function<Destination(const std::vector<std::string>& names,
                                                const Types& types)>& choose);

}  // namespace tarn::lake
