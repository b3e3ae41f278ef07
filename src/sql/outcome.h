#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::sql {

// The result of dispatching a statement: a summary and counts, a query for its rows, or both.
struct Outcome {
  std::string summary;  // What a write did, as a line for people to read.
  std::map<std::string, int64_t> counts;

  // The statement that DuckDB must run to produce the result's rows. Null if there are no rows.
  dd::unique_ptr<dd::SQLStatement> rows;
};

}  // namespace tarn::sql
