#pragma once

#include "sql/parser/names.h"
#include "sql/parser/options.h"

// Table references: a name or a path with time travel and options, CHANGES(...) and STREAM(...).
namespace tarn::sql {

// Replaces DuckDB's rule for table references with Tarn's: TarnTable, TarnChanges and TarnStream.
void AddRelationSyntax(Grammar& grammar);
// Adds DESCRIBE VALUES and SUMMARIZE VALUES. Call it after adding the rules that would take VALUES
// for a table's name, because the rule that is added last is tried first.
void AddShownValues(Grammar& grammar);

// ParseSource takes a TarnTable or a TarnChanges, and ParseStream a TarnStream. Both leave out the
// option `command_option`, which belongs to the enclosing command.
TableRefPtr ParseSource(const Syntax& source, std::string_view command_option = "");
TableRefPtr ParseStream(const Syntax& stream, std::string_view command_option = "");
// Returns a table reference to `name`, with no time travel or options.
TableRefPtr RelationRef(const Name& name);
// Returns STREAM(name) WITH (options).
TableRefPtr StreamRef(const Name& name, const OptionMap& options);

// Describes what a Tarn table reference reads, for code that inspects a query before it is bound.
struct RelationCall {
  Name name;
  bool is_feed = false;
  bool is_stream = false;
  bool has_clauses = false;  // The reference has time travel, bounds or options.
  // The options of a CHANGES(...) inside STREAM(...), and the options of the whole reference.
  // Either may be null.
  std::shared_ptr<const dd::ParsedExpression> feed_options;
  std::shared_ptr<const dd::ParsedExpression> options;
};

// Returns null unless `ref` is a Tarn table reference.
const RelationCall* CallOf(const dd::TableRef& ref);
// Makes a Tarn table reference read `name`. The reference keeps the alias that it had.
void Redirect(dd::TableRef& ref, const Name& name);

// The name that qualifies the reference's columns.
std::string AliasOf(const dd::TableRef& ref);

}  // namespace tarn::sql
