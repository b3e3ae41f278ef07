#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

namespace tarn::engine {

// Enforces a table's CHECK constraints and generated columns on the rows that are written to it.
// Thread-safe.
class RowRules {
 public:
  // Fails if a constraint or a generated column cannot be evaluated on rows of `columns`.
  RowRules(ClientContext& context, const table::TableDefinition& table,
           const std::vector<table::Field>& columns);

  // Computes the generated values that are null, and fails if a row breaks a rule. `rows` must
  // start with the constructor's `columns`.
  void Enforce(DataChunk& rows) const;

 private:
  struct Check {
    std::string what;  // Describes the rule in an error message.
    BoundExpr is_broken;
  };

  ClientContext& context_;
  std::string table_name_;
  std::vector<table::Field> columns_;
  std::vector<std::pair<size_t, BoundExpr>> generated_;
  std::vector<Check> checks_;
};

// Fails unless `condition`, which is Spark SQL, can be a constraint on rows of `columns`.
void CheckCondition(ClientContext& context, std::span<const table::Field> columns,
                    const std::string& condition);

// Fails unless every current row of the table meets the constraint `name`, whose `condition` is
// Spark SQL.
void CheckStoredRows(ClientContext& context, const table::TablePtr& table, const std::string& name,
                     const std::string& condition);

}  // namespace tarn::engine
