#include "sql/relation_syntax.h"

#include <duckdb/parser/keyword_helper.hpp>

#include "base/text.h"
#include "bridge/query.h"
#include "sql/relations.h"

namespace tarn::sql {
namespace {

using Arguments = dd::vector<dd::FunctionArgument>;

// Prints as it was typed, in column names and in views' text.
class RelationRef final : public dd::TableFunctionRef {
 public:
  RelationRef(std::string text, Name name) : text_(std::move(text)), name_(std::move(name)) {}

  const Name& name() const { return name_; }

  std::string ToString() const override { return BaseToString(text_, column_name_alias); }

  TableRefPtr Copy() override {
    auto copy = dd::make_uniq<RelationRef>(text_, name_);
    copy->function = function->Copy();
    copy->bind_info = bind_info;
    copy->column_name_alias = column_name_alias;
    CopyProperties(*copy);
    return copy;
  }

 private:
  std::string text_;
  Name name_;
};

std::string Spell(const Name& name) {
  if (name.is_path) return Value(name.parts[0]).ToSQLString();
  return dd::QualifiedName::FromPath(
             dd::StringsToIdentifiers({name.parts.begin(), name.parts.end()}))
      .ToString();
}

void AddBounds(const Syntax& changes, Arguments& arguments, std::string& text) {
  size_t position = 0;
  std::set<std::string> given;
  for (const Syntax& bound : changes.All("TarnBound")) {
    const auto named = bound.Find("TarnBoundName");
    std::string name = position++ == 0 ? "start" : "end";
    if (named) name = Lower(named->Word());
    const std::string end = name.substr(0, name.find('_'));
    const bool known =
        named ? name == end + "_version" || name == end + "_timestamp" : position <= 2;
    if (!known || (end != "start" && end != "end") || !given.insert(end).second) {
      Fail(sqlstate::kSyntax,
           "CHANGES takes a table, at most one start and at most one end. Named bounds are "
           "start_version, end_version, start_timestamp and end_timestamp.");
    }
    arguments.emplace_back(Identifier(name), bound.Expression());
    text +=
        Format(", {}{}", named ? name + " => " : "", arguments.back().GetExpression().ToString());
  }
}

TableRefPtr ParseRelation(const Syntax& relation) {
  const auto changes = relation.Find("TarnChanges");
  TableRefPtr ref = ParseSource(changes ? *changes : relation.Get("TarnTable"));
  if (const auto alias = relation.Find("TableAlias")) {
    auto parsed = alias->As<dd::TableAlias>();
    ref->alias = std::move(parsed.name);
    ref->column_name_alias = std::move(parsed.column_name_alias);
  }
  if (const auto sample = relation.Find("SampleClause")) {
    ref->sample = sample->As<dd::unique_ptr<dd::SampleOptions>>();
  }
  return ref;
}

}  // namespace

TableRefPtr ParseSource(const Syntax& source) {
  const Name name = ParseTarget(source.Get("TarnTarget"));
  const bool is_feed = source.result().Name() == "TarnChanges";
  std::string text = Spell(name);
  Arguments arguments;
  if (is_feed) {
    AddBounds(source, arguments, text);
    text = "CHANGES(" + text + ")";
  }
  for (const auto& [rule, key] :
       {std::pair("TarnAtVersion", "version"), {"TarnAtTime", "timestamp"}}) {
    const auto clause = source.Find(rule);
    if (!clause) continue;
    arguments.emplace_back(key, clause->Expression());
    text += Format(" {} AS OF {}", key, arguments.back().GetExpression().ToString());
  }
  if (const auto options = source.Find("TarnOptions")) {
    arguments.emplace_back("options", ParseOptions(*options));
  }

  // DuckDB finds a bare name itself: a CTE, a temporary view, then the current namespace.
  if (!is_feed && arguments.empty() && !name.is_path && name.parts.size() == 1) {
    auto table = dd::make_uniq<dd::BaseTableRef>();
    table->SetTable(Identifier(name.parts[0]));
    table->query_location = source.result().GetLocation();
    return table;
  }
  const dd::vector<Value> parts(name.parts.begin(), name.parts.end());
  arguments.emplace(arguments.begin(), bridge::Constant(Value::LIST(LogicalType::VARCHAR, parts)));
  arguments.emplace_back("is_path", bridge::Constant(Value(name.is_path)));
  arguments.emplace_back("is_feed", bridge::Constant(Value(is_feed)));
  // A table function's arguments are named by their aliases.
  for (dd::FunctionArgument& argument : arguments) {
    argument.GetExpressionMutable()->SetAlias(argument.GetName());
  }
  auto ref = dd::make_uniq<RelationRef>(text, name);
  ref->function = dd::make_uniq<dd::FunctionExpression>(kRelationFunction, std::move(arguments));
  ref->query_location = source.result().GetLocation();
  return ref;
}

std::string AliasOf(const dd::TableRef& ref) {
  if (!ref.alias.empty()) return ref.alias.GetIdentifierName();
  if (const auto* ours = dynamic_cast<const RelationRef*>(&ref)) return DefaultAlias(ours->name());
  if (ref.type != dd::TableReferenceType::BASE_TABLE) return "source";
  return ref.Cast<dd::BaseTableRef>().Table().GetIdentifierName();
}

void AddRelationSyntax(Grammar& grammar) {
  grammar.Add("TarnAtVersion <- 'FOR'? ('VERSION' / 'SYSTEM_VERSION') 'AS' 'OF' TarnExpression",
              "TarnAtTime <- 'FOR'? ('TIMESTAMP' / 'SYSTEM_TIME') 'AS' 'OF' TarnExpression",
              "TarnTable <- TarnTarget (TarnAtVersion / TarnAtTime)? TarnOptions?",
              "TarnBoundName <- Identifier ('=>' / ':=')",
              "TarnBound <- TarnBoundName? TarnExpression",
              "TarnChanges <- 'CHANGES' '(' TarnTarget (',' TarnBound)* ')' TarnOptions?");
  grammar.AddChoice<TableRefPtr>(
      "InnerTableRef", "TarnFeed <- TarnChanges TableAlias? SampleClause?", ParseRelation);
  grammar.changes.push_back(
      dd::GrammarChange::AddRule("TarnRelation <- TarnTable TableAlias? SampleClause?",
                                 Grammar::Parser<TableRefPtr>(ParseRelation)));
  grammar.changes.push_back(dd::GrammarChange::ReplaceChoice("InnerTableRef", "TarnRelation",
                                                             Grammar::Choice("BaseTableRef")));
}

}  // namespace tarn::sql
