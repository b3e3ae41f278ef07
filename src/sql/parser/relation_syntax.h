#pragma once

#include "sql/parser/names.h"
#include "sql/parser/options.h"

namespace tarn::sql {

// Puts our table references in the place of DuckDB's. TarnSource is one without its alias.
void AddRelationSyntax(Grammar& grammar);
// DESCRIBE and SUMMARIZE of VALUES. Add them after the rules that take that word for a table's
// name.
void AddShownValues(Grammar& grammar);

// The option `taken` is not the relation's, but the command's.
TableRefPtr ParseSource(const Syntax& source, std::string_view taken = "");
TableRefPtr ParseStream(const Syntax& stream, std::string_view taken = "");
// A reference with no clauses.
TableRefPtr RelationRef(const Name& name);

// What one of our references reads.
struct RelationCall {
  Name name;
  bool is_feed = false;
  bool is_stream = false;
  bool has_clauses = false;  // a version, bounds or options
  // The options of CHANGES(...) within a stream, and those of the whole reference. Either may be
  // null.
  std::shared_ptr<const dd::ParsedExpression> feed_options;
  std::shared_ptr<const dd::ParsedExpression> options;
};

// Null if `ref` is of another kind.
const RelationCall* CallOf(const dd::TableRef& ref);
// Makes such a reference read `name`, under the alias that it had.
void Redirect(dd::TableRef& ref, const Name& name);

// The name that qualifies the reference's columns.
std::string AliasOf(const dd::TableRef& ref);

}  // namespace tarn::sql
