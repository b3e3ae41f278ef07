#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "format/table/file_table.h"
#include "format/table/table.h"
#include "sql/parser/syntax.h"
#include "sql/parser/type_syntax.h"

namespace tarn::sql {

// The condition of a CHECK constraint, in either dialect.
class CheckSyntax {
 public:
  explicit CheckSyntax(const Syntax& check);

  // The condition as a table stores it. Fails if it cannot be a constraint on `columns`.
  std::string ToSparkSql(ClientContext& context, std::span<const table::Field> columns) const;

 private:
  ParsedExpr condition_;
  std::optional<std::string> spark_sql_;  // Set if the condition was written in Spark's dialect.
};

// Adds TarnTableSpec: a list of columns and constraints, and the clauses that follow it.
void AddTableSyntax(Grammar& grammar);

// Everything that CREATE TABLE says between the table's name and its query: the columns, the
// constraints, and clauses such as USING and PARTITIONED BY. A pipeline's tables use it too.
class TableSpec {
 public:
  explicit TableSpec(const Syntax& spec);
  // For a table that takes its columns from a query.
  explicit TableSpec(table::NewTable given) : given_(std::move(given)) {}

  // The declared columns. Empty if the statement has no list of columns.
  std::vector<table::Field> BindColumns(ClientContext& context) const;
  // Builds the new table's definition. `fields` are the declared columns, or else the query's
  // columns. `name` is for messages.
  table::NewTable Define(ClientContext& context, std::vector<table::Field> fields,
                         const std::string& name) const;

  // Whether USING names a format of plain files, such as csv. If so, call DefineFiles instead of
  // BindColumns and Define.
  bool is_files() const;
  table::FileTable DefineFiles(ClientContext& context) const;

  const std::string& format() const { return given_.format; }
  const table::Properties& properties() const { return given_.properties; }
  const std::optional<std::string>& location() const { return location_; }
  // Whether OPTIONS has 'adopt' = true, which makes the catalog the owner of the table at LOCATION.
  bool TakesOwnership(ClientContext& context) const;

 private:
  void ParseColumns(const Syntax& spec);
  void ParsePartitioning(const Syntax& clause);

  table::NewTable given_;  // The parts of the definition that need no binding.
  std::vector<ColumnSyntax> columns_;
  std::vector<std::string> key_names_;
  std::map<std::string, CheckSyntax> checks_;
  std::optional<std::string> location_;
  ParsedExpr options_;
};

// Returns the name of the first clause in which `definition` differs from `table`, or null. Clauses
// that the definition leaves out are not compared.
const char* FindMismatchedClause(const table::NewTable& definition, const table::Table& table);

}  // namespace tarn::sql
