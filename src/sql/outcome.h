#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::sql {

// What a statement gives back.
struct Outcome {
  std::string summary;  // of a write, for people
  std::map<std::string, int64_t> counts;

  // What DuckDB is to run for the statement's rows, if it has any.
  dd::unique_ptr<dd::SQLStatement> rows;
};

}  // namespace tarn::sql
