#include "sql/parser/relation_syntax.h"

#include <duckdb/parser/keyword_helper.hpp>

#include "base/text.h"
#include "engine/duck/query/query.h"
#include "sql/resolver/relations.h"

namespace tarn::sql {
namespace {

using Arguments = dd::vector<dd::FunctionArgument>;

// A Tarn table reference. It is a call of kRelationFunction, but prints as it was typed, because
// the printed form appears in column names and in the text of views.
class Ref final : public dd::TableFunctionRef {
 public:
  Ref(std::string text, RelationCall call) : call(std::move(call)), text_(std::move(text)) {}

  std::string ToString() const override { return BaseToString(text_, column_name_alias); }

  TableRefPtr Copy() override {
    auto copy = dd::make_uniq<Ref>(text_, call);
    copy->function = function->Copy();
    copy->bind_info = bind_info;
    copy->column_name_alias = column_name_alias;
    CopyProperties(*copy);
    return copy;
  }

  RelationCall call;

 private:
  std::string text_;
};

std::string NameToSql(const Name& name) {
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

ParsedExpr PartsOf(const Name& name) {
  return duck::Constant(Value::LIST(LogicalType::VARCHAR, {name.parts.begin(), name.parts.end()}));
}

TableRefPtr MakeRef(RelationCall call, const std::string& text, Arguments arguments) {
  const Name& name = call.name;
  call.has_clauses = !arguments.empty();
  arguments.emplace(arguments.begin(), PartsOf(name));
  if (call.is_stream) arguments.emplace_back("is_stream", duck::Constant(Value(true)));
  if (name.is_path) arguments.emplace_back("is_path", duck::Constant(Value(true)));
  if (call.is_feed) arguments.emplace_back("is_feed", duck::Constant(Value(true)));
  // A table function's arguments are named by their aliases.
  for (dd::FunctionArgument& argument : arguments)
    argument.GetExpressionMutable()->SetAlias(argument.GetName());
  auto ref = dd::make_uniq<Ref>(text, call);
  ref->function = dd::make_uniq<dd::FunctionExpression>(kRelationFunction, std::move(arguments));
  ref->query_location = name.location;
  return ref;
}

dd::unique_ptr<dd::SelectStatement> Show(dd::ShowType type, QueryNodePtr query) {
  auto shown = dd::make_uniq<dd::ShowRef>();
  shown->show_type = type;
  shown->query = std::move(query);
  return duck::Statement(duck::Select(duck::ListOf(duck::Star()), std::move(shown)));
}

// TABLE t, and SUMMARIZE t.
dd::unique_ptr<dd::SelectStatement> ParseWholeTable(const Syntax& syntax) {
  QueryNodePtr query =
      duck::Select(duck::ListOf(duck::Star()), ParseSource(syntax.Get("TarnTable")));
  if (!syntax.Has("TarnSummarize")) return duck::Statement(std::move(query));
  return Show(dd::ShowType::SUMMARY, std::move(query));
}

dd::unique_ptr<dd::SelectStatement> ParseShownValues(const Syntax& syntax) {
  return Show(
      syntax.Has("TarnSummarize") ? dd::ShowType::SUMMARY : dd::ShowType::DESCRIBE,
      std::move(syntax.Get("TarnValues").Inner<dd::unique_ptr<dd::SelectStatement>>()->node));
}

// Allows names such as default.t. DEFAULT is a keyword, so DuckDB's rules let no name start with
// it.
void AddDefaultNamespace(Grammar& grammar) {
  const auto parts = [](const Syntax& syntax) {
    const Name name = ParseName(syntax);
    return dd::StringsToIdentifiers({name.parts.begin(), name.parts.end()});
  };
  grammar.AddChoice<dd::unique_ptr<dd::BaseTableRef>>(
      "BaseTableName", "TarnInDefault <- TarnDefault ('.' ReservedIdentifier)+",
      [parts](const Syntax& syntax) {
        auto table = dd::make_uniq<dd::BaseTableRef>();
        table->SetQualifiedName(dd::QualifiedName::FromPath(parts(syntax)));
        return table;
      });
  grammar.AddChoice<dd::unique_ptr<dd::ColumnRefExpression>>(
      "ColumnReference", "TarnColumnInDefault <- TarnDefault ('.' ReservedIdentifier)+",
      [parts](const Syntax& syntax) {
        return dd::make_uniq<dd::ColumnRefExpression>(parts(syntax));
      });
}

TableRefPtr ParseRelation(const Syntax& relation) {
  const auto changes = relation.Find("TarnChanges");
  TableRefPtr ref = relation.Has("TarnStream")
                        ? ParseStream(relation.Get("TarnStream"))
                        : ParseSource(changes ? *changes : relation.Get("TarnTable"));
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

TableRefPtr ParseSource(const Syntax& source, std::string_view command_option) {
  const Name name = ParseTarget(source.Get("TarnTarget"));
  const bool is_feed = source.result().Name() == "TarnChanges";
  std::string text = NameToSql(name);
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
  RelationCall call{.name = name, .is_feed = is_feed};
  if (const auto options = source.Find("TarnOptions")) {
    call.options = ParseOptions(*options, command_option);
    arguments.emplace_back("options", call.options->Copy());
  }
  return MakeRef(std::move(call), text, std::move(arguments));
}

TableRefPtr ParseStream(const Syntax& stream, std::string_view command_option) {
  const auto changes = stream.Find("TarnChanges");
  RelationCall call{.name = ParseTarget(changes.value_or(stream).Get("TarnTarget")),
                    .is_feed = changes.has_value(),
                    .is_stream = true};
  if (const auto bound = changes ? changes->Find("TarnBound") : std::nullopt)
    bound->Fail(sqlstate::kSyntax, "In a STREAM, CHANGES takes no start or end");
  if (const auto options = changes ? changes->Find("TarnOptions") : std::nullopt)
    call.feed_options = ParseOptions(*options);
  if (const auto options = stream.Find("TarnOptions"))
    call.options = ParseOptions(*options, command_option);
  const std::string text = changes ? "CHANGES(" + NameToSql(call.name) + ")" : NameToSql(call.name);
  return MakeRef(std::move(call), "STREAM(" + text + ")", {});
}

const RelationCall* CallOf(const dd::TableRef& ref) {
  const auto* ours = dynamic_cast<const Ref*>(&ref);
  return ours != nullptr ? &ours->call : nullptr;
}

void Redirect(dd::TableRef& ref, const Name& name) {
  ref.alias = Identifier(AliasOf(ref));
  Ref& ours = dynamic_cast<Ref&>(ref);
  ours.call.name.parts = name.parts;
  ours.function->Cast<dd::FunctionExpression>().GetArgumentsMutable()[0].GetExpressionMutable() =
      PartsOf(name);
}

TableRefPtr RelationRef(const Name& name) { return MakeRef({name}, NameToSql(name), {}); }

TableRefPtr StreamRef(const Name& name, const OptionMap& options) {
  Arguments fields;
  for (const auto& [key, value] : options)
    fields.emplace_back(Identifier(key), duck::Constant(Value(value)));
  return MakeRef(
      {.name = name,
       .is_stream = true,
       .options = std::make_shared<dd::FunctionExpression>("struct_pack", std::move(fields))},
      "STREAM(" + NameToSql(name) + ")", {});
}

std::string AliasOf(const dd::TableRef& ref) {
  if (!ref.alias.empty()) return ref.alias.GetIdentifierName();
  if (const RelationCall* call = CallOf(ref)) return DefaultAlias(call->name);
  return "source";
}

void AddShownValues(Grammar& grammar) {
  grammar.Add("TarnValues <- ValuesClause");
  grammar.AddChoice<dd::unique_ptr<dd::SelectStatement>>(
      "SelectStatementType", "TarnSummarizeValues <- TarnSummarize TarnValues", ParseShownValues);
  grammar.AddChoice<dd::unique_ptr<dd::SQLStatement>>(
      "Statement", "TarnDescribeValues <- ('DESCRIBE' / 'DESC') TarnValues", ParseShownValues);
}

void AddRelationSyntax(Grammar& grammar) {
  grammar.Add("TarnAtVersion <- 'FOR'? ('VERSION' / 'SYSTEM_VERSION') 'AS' 'OF' TarnExpression");
  grammar.Add("TarnAtTime <- 'FOR'? ('TIMESTAMP' / 'SYSTEM_TIME') 'AS' 'OF' TarnExpression");
  grammar.Add("TarnTable <- TarnTarget (TarnAtVersion / TarnAtTime)? TarnOptions?");
  grammar.Add("TarnBoundName <- Identifier ('=>' / ':=')");
  grammar.Add("TarnBound <- TarnBoundName? TarnExpression");
  grammar.Add("TarnChanges <- 'CHANGES' '(' TarnTarget (',' TarnBound)* ')' TarnOptions?");
  grammar.Add("TarnStream <- 'STREAM' '(' (TarnChanges / TarnTarget) ')' TarnOptions?");
  grammar.Add("TarnSummarize <- 'SUMMARIZE'");
  grammar.AddChoice<dd::unique_ptr<dd::SelectStatement>>(
      "SelectStatementType", "TarnWholeTable <- ('TABLE' / TarnSummarize) TarnTable",
      ParseWholeTable);
  AddDefaultNamespace(grammar);
  grammar.AddChoice<TableRefPtr>("InnerTableRef",
                                 "TarnFeed <- (TarnChanges / TarnStream) TableAlias? SampleClause?",
                                 ParseRelation);
  grammar.changes.push_back(
      dd::GrammarChange::AddRule("TarnRelation <- TarnTable TableAlias? SampleClause?",
                                 Grammar::Parser<TableRefPtr>(ParseRelation)));
  grammar.changes.push_back(dd::GrammarChange::ReplaceChoice("InnerTableRef", "TarnRelation",
                                                             Grammar::Choice("BaseTableRef")));
}

}  // namespace tarn::sql
