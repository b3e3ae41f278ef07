#pragma once

#include "format/table/commit.h"
#include "format/table/schema/schema.h"
#include "sql/parser/syntax.h"

// Types and column definitions in Spark's syntax: parsing and binding them, and printing them as
// SQL.
namespace tarn::sql {

// Adds ARRAY<...>, MAP<...> and STRUCT<...> wherever a type may stand, and TarnColumn.
void AddTypeSyntax(Grammar& grammar);
// Registers the names of Spark's types that DuckDB lacks, such as TIMESTAMP_NTZ.
void RegisterTypes(dd::ExtensionLoader& loader);

// A fragment of a grammar rule: the clauses that may follow a column's type.
constexpr const char* kColumnClauses =
    R"((TarnNotNull / TarnIsKey / TarnComment / TarnColumnDefault / TarnColumnFormat /
        TarnColumnProperties)*)";

// A column definition as it was parsed, before its type and its default are bound.
struct ColumnSyntax {
  std::string name;
  LogicalType type;  // Not bound yet.
  bool not_null = false;
  bool is_key = false;
  std::string comment;
  std::shared_ptr<const dd::ParsedExpression> default_value;  // Null if there is no DEFAULT.
  dd::QueryLocation location;
  table::Properties properties;  // Only for plain files. Includes the column's FORMAT.
};

// Refuses a PRIMARY KEY clause whose options ask for the key to be checked.
void CheckKeyOptions(const Syntax& key);

ColumnSyntax ParseColumn(const Syntax& column);
// Returns a field of the parsed type. SMALLINT and TINYINT become INT, as a table stores them,
// unless `keeps_narrow` is set.
table::Field BindType(ClientContext& context, const std::string& name, const LogicalType& unbound,
                      bool keeps_narrow = false);
table::Field BindColumn(ClientContext& context, const ColumnSyntax& column);

std::string TypeToSql(const table::Type& type);
// Returns the column definition of `field`, as CREATE TABLE takes it.
std::string ColumnToSql(const table::Field& field);
// Returns the primary key's columns, separated by commas. The result is empty if there is no key,
// or if a key column is nested.
std::string PrimaryKeyToSql(const table::Schema& schema);

// Returns the DEFAULT of `column`, or null if there is none. Fails unless the value is a constant.
std::shared_ptr<const dd::ParsedExpression> ParseDefault(const Syntax& column);
// Casts `value` to the type of `field`. A null pointer gives a NULL literal.
table::Literal BindDefault(ClientContext& context, const dd::ParsedExpression* value,
                           const table::Field& field);

}  // namespace tarn::sql
