#pragma once

#include "sql/syntax.h"
#include "table/schema.h"

// Spark's spellings of types, and lists of columns.
namespace tarn::sql {

// Adds ARRAY<...>, MAP<...> and STRUCT<...> wherever a type may stand, and TarnColumn.
void AddTypeSyntax(Grammar& grammar);
void RegisterTypes(dd::ExtensionLoader& loader);

struct ColumnSyntax {
  std::string name;
  LogicalType type;  // unbound
  bool not_null = false;
  bool is_key = false;
  std::string comment;
  std::shared_ptr<const dd::ParsedExpression> default_value;  // may be null
};

ColumnSyntax ParseColumn(const Syntax& column);
table::Field BindColumn(ClientContext& context, const ColumnSyntax& column);

// The TarnColumnDefault of `column`, or null.
std::shared_ptr<const dd::ParsedExpression> ParseDefault(const Syntax& column);
table::Literal BindDefault(ClientContext& context, const dd::ParsedExpression* value,
                           const table::Field& field);

// The columns in the text of a 'schema' option.
std::vector<table::Field> BindSchemaText(ClientContext& context, const std::string& text);

}  // namespace tarn::sql
