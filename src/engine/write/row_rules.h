#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

namespace tarn::engine {

// A table's CHECK constraints and generated columns. Thread-safe.
class RowRules {
 public:
  // Fails if one cannot be evaluated on rows of `columns`.
  RowRules(ClientContext& context, const table::TableDefinition& table,
           const std::vector<table::Field>& columns);

  // Fills in the generated values that are null, and fails for a row that breaks a rule. `rows`
  // start with those columns.
  void Enforce(DataChunk& rows) const;

 private:
  struct Check {
    std::string what;
    BoundExpr is_broken;
  };

  BoundExpr Bind(ParsedExpr expr) const;

  ClientContext& context_;
  std::string table_name_;
  std::vector<table::Field> columns_;
  std::vector<std::pair<size_t, BoundExpr>> generated_;
  std::vector<Check> checks_;
};

// Fails unless every row that the table has meets `condition`, which is Spark SQL.
void CheckStoredRows(ClientContext& context, const table::TablePtr& table, const std::string& name,
                     const std::string& condition);

}  // namespace tarn::engine
