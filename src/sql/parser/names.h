#pragma once

#include <string>
#include <vector>

#include "sql/parser/syntax.h"

namespace tarn::sql {

// The name of a table, view, namespace or catalog as the user typed it, before it is resolved.
struct Name {
  std::vector<std::string> parts;
  bool is_path = false;  // The name was a 'string', which is the only part.
  dd::QueryLocation location;
};

// Adds TarnName, and TarnTarget, which is a name or a 'path'.
void AddNameSyntax(Grammar& grammar);
Name ParseName(const Syntax& name);
Name ParseTarget(const Syntax& target);
// Converts a name that one of DuckDB's own rules matched.
Name NameOf(const dd::QualifiedName& name);

// The alias that a relation has in a query that gives it none.
std::string DefaultAlias(const Name& name);

// Returns one part of a name as SQL, in backquotes if the part needs them.
std::string Quoted(const std::string& part);
// Returns `text` as a SQL string literal.
std::string QuotedText(const std::string& text);

// Parses the TarnName in the optional clause `rule`. The name has no parts if the clause is absent.
Name OptionalName(const Syntax& syntax, std::string_view rule);

}  // namespace tarn::sql
