// What stands after FROM: joins, inline tables, table functions and LATERAL VIEW.

#include "base/text.h"
#include "sql/parser/relation_syntax.h"
#include "sql/spark/rules.h"

namespace tarn::sql {
namespace {

ParsedExpr Unnested(ParsedExpr rows, int depth) {
  dd::vector<dd::FunctionArgument> arguments;
  arguments.emplace_back(std::move(rows));
  if (depth > 1)
    arguments.emplace_back("max_depth",
                           duck::Named(dd::ConstantExpression::Integer(depth), "max_depth"));
  return dd::make_uniq<dd::FunctionExpression>("unnest", std::move(arguments));
}

TableRefPtr GeneratedTable(const Syntax& place, ParsedExpr generator,
                           const std::vector<std::string>& columns) {
  if (!IsGenerator(*generator))
    place.Fail(sqlstate::kUnsupported, "This function does not give rows, as explode does");
  if (!columns.empty())
    generator = spark::Deferred("named_rows", std::move(generator),
                                dd::ConstantExpression::Integer(std::ssize(columns)));
  TableRefPtr table =
      duck::Subquery(duck::Select(duck::ListOf(Located(place, Unnested(std::move(generator), 2))),
                                  dd::make_uniq<dd::EmptyTableRef>()),
                     "");
  table->column_name_alias = dd::StringsToIdentifiers({columns.begin(), columns.end()});
  return table;
}

TableRefPtr RangeTable(const Syntax& call) {
  duck::ParsedExprs bounds;
  // A fourth argument is the number of Spark's partitions.
  for (const Syntax& argument : call.All("SparkArgument") | std::views::take(3)) {
    if (!argument.Has("Expression")) argument.Fail(sqlstate::kSyntax, "range takes numbers");
    bounds.push_back(spark::Deferred("bigint", ParseTerm(argument.Get("Expression")).expr));
  }
  auto range = dd::make_uniq<dd::TableFunctionRef>();
  range->function = Located(call, duck::Call("range", std::move(bounds)));
  range->column_name_alias = {Identifier("id")};
  return range;
}

dd::TableAlias ParseTableAlias(const Syntax& syntax) {
  const std::vector<std::string> names = syntax.Words();
  dd::TableAlias alias;
  alias.name = Identifier(names[0]);
  alias.column_name_alias = dd::StringsToIdentifiers({names.begin() + 1, names.end()});
  return alias;
}

TableRefPtr ParsePrimary(const Syntax& primary) {
  const auto guard = primary.transformer().StackCheck();
  for (const char* rule : {"TarnFeed", "TarnRelation"}) {
    if (const auto relation = primary.Find(rule)) return relation->As<TableRefPtr>();
  }
  const auto alias_syntax = primary.Find("TableAlias");
  dd::TableAlias alias = alias_syntax ? ParseTableAlias(*alias_syntax) : dd::TableAlias();
  TableRefPtr table;
  if (const auto call = primary.Find("SparkCall")) {
    table = EqualsFolded(call->Word(), "range")
                ? RangeTable(*call)
                : GeneratedTable(*call, ParseCall(*call).expr,
                                 dd::IdentifiersToStrings(alias.column_name_alias));
  } else if (const auto values = primary.Find("SparkValues")) {
    table = ParseValues(*values);
  } else if (const auto query = primary.Find("SelectStatementInternal")) {
    table = duck::Subquery(ParseQuery(*query), "");
  } else {
    table = primary.Get("TableRef").As<TableRefPtr>();
    if (alias_syntax) {
      auto select = duck::Select(duck::ListOf(duck::Star()), std::move(table));
      PutJoinKeysFirst(primary, *select);
      table = duck::Subquery(std::move(select), "");
    }
  }
  if (alias_syntax) table->alias = alias.name;
  if (alias.column_name_alias.empty()) return table;
  if (auto* rows = dynamic_cast<dd::ExpressionListRef*>(table.get()))
    rows->expected_names = alias.column_name_alias;
  table->column_name_alias = std::move(alias.column_name_alias);
  return table;
}

TableRefPtr ApplyJoin(TableRefPtr left, const Syntax& syntax) {
  static const std::map<std::string, dd::JoinType> kTypes = {{"", dd::JoinType::INNER},
                                                             {"inner", dd::JoinType::INNER},
                                                             {"cross", dd::JoinType::INNER},
                                                             {"left", dd::JoinType::LEFT},
                                                             {"left outer", dd::JoinType::LEFT},
                                                             {"right", dd::JoinType::RIGHT},
                                                             {"right outer", dd::JoinType::RIGHT},
                                                             {"full", dd::JoinType::OUTER},
                                                             {"full outer", dd::JoinType::OUTER},
                                                             {"semi", dd::JoinType::SEMI},
                                                             {"left semi", dd::JoinType::SEMI},
                                                             {"anti", dd::JoinType::ANTI},
                                                             {"left anti", dd::JoinType::ANTI}};
  const auto type = kTypes.find(Join(syntax.Get("SparkJoinType").Words(), " "));
  if (type == kTypes.end()) syntax.Fail(sqlstate::kSyntax, "Spark has no such kind of join");
  auto join = dd::make_uniq<dd::JoinRef>();
  join->left = std::move(left);
  join->right = ParsePrimary(syntax.Get("SparkPrimary"));
  join->type = type->second;
  if (const auto columns = syntax.Find("SparkUsing")) {
    for (const std::string& name : columns->Words()) join->using_columns.emplace_back(name);
  } else if (syntax.Has("Expression")) {
    join->condition = ParseCondition(syntax);
  } else if (join->type == dd::JoinType::INNER) {
    join->ref_type = dd::JoinRefType::CROSS;
  } else {
    join->condition = dd::ConstantExpression::Boolean(true);
  }
  return join;
}

// Parses a relation and its joins. `before` is null, or what stands before the relation's comma.
TableRefPtr ParseJoins(const Syntax& syntax, TableRefPtr before) {
  TableRefPtr table = ParsePrimary(syntax.Get("SparkPrimary"));
  // In Spark a comma binds as tightly as JOIN, so that a, b RIGHT JOIN c joins c to both.
  if (before) table = duck::Join(std::move(before), dd::JoinType::INNER, std::move(table), nullptr);
  const std::vector<Syntax> joins = syntax.All("SparkJoin");
  CheckNesting(syntax, joins.size());
  for (const Syntax& join : joins) table = ApplyJoin(std::move(table), join);
  if (const auto refused = syntax.Find("SparkRefusedWord"))
    refused->Fail(sqlstate::kUnsupported, "The Spark dialect does not support {}",
                  dd::StringUtil::Upper(refused->Word()));
  return table;
}

TableRefPtr ApplyLateralView(TableRefPtr left, const Syntax& view) {
  ParsedExpr generator = ParseCall(view.Get("SparkCall")).expr;
  if (view.Has("SparkOuter") && IsGenerator(*generator))
    generator = spark::Deferred("outer", std::move(generator));
  const auto columns = view.Find("SparkViewColumns");
  TableRefPtr rows = GeneratedTable(view, std::move(generator),
                                    columns ? columns->Words() : std::vector<std::string>());
  if (const auto alias = view.Find("SparkBareAlias")) rows->alias = Identifier(alias->Word());
  return duck::Join(std::move(left), dd::JoinType::INNER, std::move(rows), nullptr);
}

// The columns of USING, from the outermost join inwards. Returns false if a join that is the right
// side of another has any, since those would belong in the middle of the result.
bool FindJoinKeys(const dd::TableRef& table, dd::vector<Identifier>& keys) {
  const auto* join = dynamic_cast<const dd::JoinRef*>(&table);
  if (join == nullptr) return true;
  for (const Identifier& key : join->using_columns) {
    if (std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  dd::vector<Identifier> inner;
  return FindJoinKeys(*join->left, keys) && FindJoinKeys(*join->right, inner) && inner.empty();
}

bool HasRelation(const dd::TableRef& table, const Identifier& name) {
  const auto* join = dynamic_cast<const dd::JoinRef*>(&table);
  return join != nullptr ? HasRelation(*join->left, name) || HasRelation(*join->right, name)
                         : name == AliasOf(table);
}

// Like FindJoinKeys, for the columns of the relation `name` alone.
bool FindKeysOf(const dd::TableRef& table, const Identifier& name, dd::vector<Identifier>& keys) {
  const auto* join = dynamic_cast<const dd::JoinRef*>(&table);
  if (join == nullptr || !HasRelation(table, name)) return true;
  const dd::TableRef& side = HasRelation(*join->left, name) ? *join->left : *join->right;
  if (join->using_columns.empty()) return FindKeysOf(side, name, keys);
  keys = join->using_columns;
  return side.type != dd::TableReferenceType::JOIN;
}

}  // namespace

void PutJoinKeysFirst(const Syntax& place, dd::SelectNode& select) {
  duck::ParsedExprs list;
  for (ParsedExpr& item : select.select_list) {
    spark::VisitParsed(item, [&](const ParsedExpr& part) {
      auto* star = dynamic_cast<dd::StarExpression*>(part.get());
      if (star == nullptr) return true;
      const Identifier& relation = star->RelationName();
      dd::vector<Identifier> keys;
      const bool can_move = relation.empty() ? FindJoinKeys(*select.from_table, keys)
                                             : FindKeysOf(*select.from_table, relation, keys);
      if (!can_move || (part != item && !keys.empty()))
        place.Fail(
            sqlstate::kUnsupported,
            "The Spark dialect cannot tell the order of this * after USING. Name the columns.");
      for (const Identifier& key : keys) {
        if (!star->ExcludeListMutable().emplace(key).second) continue;
        list.push_back(relation.empty() ? dd::make_uniq<dd::ColumnRefExpression>(key)
                                        : dd::make_uniq<dd::ColumnRefExpression>(key, relation));
      }
      return false;
    });
    list.push_back(std::move(item));
  }
  select.select_list = std::move(list);
}

bool IsGenerator(const dd::ParsedExpression& expr) {
  const auto function = spark::Functions().find(spark::DeferredName(expr));
  return function != spark::Functions().end() &&
         (function->second.kind == spark::Function::kGenerator || function->first == "outer");
}

duck::ParsedExprs GeneratedColumns(ParsedExpr generator, const std::vector<std::string>& names) {
  if (names.empty()) return duck::ListOf(Unnested(std::move(generator), 2));
  generator = spark::Deferred("named_rows", std::move(generator),
                              dd::ConstantExpression::Integer(std::ssize(names)));
  duck::ParsedExprs columns;
  for (const std::string& name : names) {
    ParsedExpr rows = names.size() == 1 ? generator->Copy() : spark::SecondUse(generator);
    columns.push_back(
        duck::Named(duck::FieldAt(Unnested(std::move(rows), 1), columns.size()), name));
  }
  return columns;
}

TableRefPtr ParseValues(const Syntax& syntax) {
  auto list = dd::make_uniq<dd::ExpressionListRef>();
  for (const Syntax& row : syntax.All("SparkRow")) {
    duck::ParsedExprs& cells = list->values.emplace_back();
    for (const Syntax& cell : row.All("Expression")) cells.push_back(ParseTerm(cell).expr);
    if (cells.size() != list->values[0].size())
      row.Fail(sqlstate::kSyntax, "This row has {}, but the first has {}",
               Count(cells.size(), "value"), list->values[0].size());
  }
  for (size_t i = 1; i <= list->values[0].size(); ++i)
    list->expected_names.emplace_back(Format("col{}", i));
  list->alias = Identifier("valueslist");
  return list;
}

TableRefPtr ParseFrom(const Syntax& from) {
  TableRefPtr table;
  const std::vector<Syntax> relations = from.All("TableRef");
  const std::vector<Syntax> views = from.All("SparkLateralView");
  CheckNesting(from, relations.size() + views.size());
  for (const Syntax& relation : relations) table = ParseJoins(relation, std::move(table));
  for (const Syntax& view : views) table = ApplyLateralView(std::move(table), view);
  return table;
}

void AddSparkRelations(Grammar& grammar) {
  AddWordRule(grammar, "SparkJoinWord", "inner cross left right full outer semi anti");
  AddWordRule(grammar, "SparkRefusedWord", "natural pivot unpivot");
  grammar.Add("SparkRow <- Parens(List(Expression)) / Expression");
  grammar.Add("SparkValues <- 'VALUES' List(SparkRow)");
  grammar.Replace<dd::TableAlias>(
      "TableAlias <- (('AS' SparkWord) / SparkBareAlias) Parens(List(SparkWord))?",
      ParseTableAlias);
  grammar.Replace<dd::unique_ptr<dd::SampleOptions>>(
      "SampleClause <- 'TABLESAMPLE'",
      [](const Syntax& sample) -> dd::unique_ptr<dd::SampleOptions> {
        sample.Fail(sqlstate::kUnsupported, "The Spark dialect does not support TABLESAMPLE");
      });
  grammar.Add(R"(SparkPrimary <- TarnFeed /
          ('LATERAL'? (SparkValues / SparkCall / Parens(SelectStatementInternal) / Parens(TableRef)) TableAlias?) /
          TarnRelation)");
  grammar.Add("SparkJoinType <- SparkJoinWord*");
  grammar.Add("SparkUsing <- 'USING' Parens(List(SparkWord))");
  grammar.Add("SparkJoin <- SparkJoinType 'JOIN' SparkPrimary (('ON' Expression) / SparkUsing)?");
  grammar.Replace<TableRefPtr>(
      "TableRef <- SparkPrimary SparkJoin* SparkRefusedWord?",
      [](const Syntax& relation) { return ParseJoins(relation, nullptr); });
  grammar.Add("SparkOuter <- 'OUTER'");
  grammar.Add("SparkViewColumns <- 'AS'? List(SparkBareAlias)");
  grammar.Add(
      "SparkLateralView <- 'LATERAL' 'VIEW' SparkOuter? SparkCall SparkBareAlias? "
      "SparkViewColumns?");
  grammar.Add("SparkFrom <- 'FROM' List(TableRef) SparkLateralView*");
}

}  // namespace tarn::sql
