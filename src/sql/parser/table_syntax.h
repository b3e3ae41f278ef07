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

// Adds TarnTableSpec: a list of columns and constraints, and the clauses that follow it.
void AddTableSyntax(Grammar& grammar);

// All that CREATE TABLE says between the name and the query.
class TableSpec {
 public:
  explicit TableSpec(const Syntax& spec);

  std::vector<table::Field> BindColumns(ClientContext& context) const;
  // `fields` are those columns, or else the query's. `name` is for messages.
  table::NewTable Define(std::vector<table::Field> fields, const std::string& name) const;

  // Whether USING names a format of plain files. Then this takes the place of the two above.
  bool is_files() const;
  table::FileTable DefineFiles(ClientContext& context) const;

  const std::string& format() const { return given_.format; }
  const table::Properties& properties() const { return given_.properties; }
  const std::optional<std::string>& location() const { return location_; }
  // Whether OPTIONS say 'adopt'.
  bool Adopts(ClientContext& context) const;

 private:
  void ParseColumns(const Syntax& spec);
  void ParsePartitioning(const Syntax& clause);

  table::NewTable given_;  // the parts that need no binding
  std::vector<ColumnSyntax> columns_;
  std::vector<std::string> key_names_;
  std::map<std::string, ParsedExpr> checks_;
  std::optional<std::string> location_;
  ParsedExpr options_;
};

// The first clause of `definition` that is not true of `table`, or null. What it leaves out is not
// compared.
const char* Mismatch(const table::NewTable& definition, const table::Table& table);

}  // namespace tarn::sql
