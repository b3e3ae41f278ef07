#include "sql/parser/names.h"

#include "base/error.h"
#include "base/sql_tokens.h"
#include "catalog/catalog.h"
#include "io/storage/path.h"

namespace tarn::sql {

void AddNameSyntax(Grammar& grammar) {
  grammar.Add("TarnDefault <- 'DEFAULT'");
  grammar.Add("TarnName <- (TarnDefault / Identifier) ('.' ReservedIdentifier)*");
  grammar.Add("TarnPath <- StringLiteral");
  grammar.Add("TarnTarget <- TarnPath / TarnName");
}

Name ParseName(const Syntax& name) {
  std::vector<std::string> parts = name.Words();
  if (name.Has("TarnDefault")) parts.insert(parts.begin(), catalog::kDefaultNamespace);
  return {.parts = std::move(parts), .location = name.location()};
}

Name ParseTarget(const Syntax& target) {
  const auto path = target.Find("TarnPath");
  if (!path) return ParseName(target.Get("TarnName"));
  if (path->Word().empty()) path->Fail(sqlstate::kBadName, "A path cannot be empty");
  return {.parts = {path->Word()}, .is_path = true, .location = path->location()};
}

Name NameOf(const dd::QualifiedName& name) {
  Name ours;
  for (const Identifier& part : name.Path()) {
    if (!part.empty()) ours.parts.push_back(part.GetIdentifierName());
  }
  if (ours.parts.empty()) Fail(sqlstate::kBadName, "A name cannot be empty");
  return ours;
}

std::string DefaultAlias(const Name& name) {
  const std::string_view last = storage::FileName(name.parts.back());
  if (name.parts.size() == 1 && !name.is_path) return name.parts.back();
  const std::string_view alias = name.is_path ? last.substr(0, last.find('.')) : last;
  return alias.empty() ? "files" : std::string(alias);
}

std::string Quoted(const std::string& part) {
  const bool is_plain = !part.empty() && !dd::KeywordHelper::RequiresQuotes(part);
  return is_plain ? part : Enclose(part, '`');
}

std::string QuotedText(const std::string& text) { return Enclose(text, '\''); }

Name OptionalName(const Syntax& syntax, std::string_view rule) {
  const auto clause = syntax.Find(rule);
  return clause ? ParseName(clause->Get("TarnName")) : Name();
}

}  // namespace tarn::sql
