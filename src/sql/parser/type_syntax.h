#pragma once

#include "format/table/commit.h"
#include "format/table/schema/schema.h"
#include "sql/parser/syntax.h"

// Spark's spellings of types, and lists of columns.
namespace tarn::sql {

// Adds ARRAY<...>, MAP<...> and STRUCT<...> wherever a type may stand, and TarnColumn.
void AddTypeSyntax(Grammar& grammar);
void RegisterTypes(dd::ExtensionLoader& loader);

// What may follow a column's type, as part of a rule.
constexpr const char* kColumnClauses =
    "(TarnNotNull / TarnIsKey / TarnComment / TarnColumnDefault / TarnColumnFormat / "
    "TarnColumnProperties)*";

struct ColumnSyntax {
  std::string name;
  LogicalType type;  // unbound
  bool not_null = false;
  bool is_key = false;
  std::string comment;
  std::shared_ptr<const dd::ParsedExpression> default_value;  // may be null
  dd::QueryLocation location;
  table::Properties properties;  // with its FORMAT; only for files
};

// Refuses a PRIMARY KEY clause whose options ask for the key to be checked.
void CheckKeyOptions(const Syntax& key);

ColumnSyntax ParseColumn(const Syntax& column);
// SMALLINT and TINYINT become INT, as a table stores them, unless `keeps_narrow`.
table::Field BindType(ClientContext& context, const std::string& name, const LogicalType& unbound,
                      bool keeps_narrow = false);
table::Field BindColumn(ClientContext& context, const ColumnSyntax& column);

std::string SpellType(const table::Type& type);
// The TarnColumn that gives `field`.
std::string SpellColumn(const table::Field& field);
// The names of the primary key's columns; empty if there are none, or if one is nested.
std::string SpellKey(const table::Schema& schema);

// The TarnColumnDefault of `column`, or null.
std::shared_ptr<const dd::ParsedExpression> ParseDefault(const Syntax& column);
table::Literal BindDefault(ClientContext& context, const dd::ParsedExpression* value,
                           const table::Field& field);

}  // namespace tarn::sql
