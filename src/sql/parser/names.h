#pragma once

#include <string>
#include <vector>

#include "sql/parser/syntax.h"

namespace tarn::sql {

// As it was typed.
struct Name {
  std::vector<std::string> parts;
  bool is_path = false;  // a string: then there is one part
  dd::QueryLocation location;
};

// Adds TarnName, and TarnTarget, which is a name or a 'path'.
void AddNameSyntax(Grammar& grammar);
Name ParseName(const Syntax& name);
Name ParseTarget(const Syntax& target);
// A name that one of DuckDB's own rules matched.
Name NameOf(const dd::QualifiedName& name);

// What a query calls the relation if it gives it no alias.
std::string DefaultAlias(const Name& name);

// One part of a name as SQL, in backquotes if it needs them.
std::string Quoted(const std::string& part);
std::string QuotedText(const std::string& text);

// The name in an optional `rule`. It has no parts if the rule is absent.
Name OptionalName(const Syntax& syntax, std::string_view rule);

}  // namespace tarn::sql
