// SELECT, set operations and ORDER BY.

#include "base/text.h"
#include "sql/parser/relation_syntax.h"
#include "sql/spark/rules.h"

namespace tarn::sql {
namespace {

using GroupingSets = dd::vector<dd::GroupingSet>;

// Spark's own limit.
constexpr size_t kMostGroupingSets = 4096;

bool HasClass(ParsedExpr& expr, dd::ExpressionClass kind) {
  bool has = false;
  spark::VisitParsed(
      expr, [&](const ParsedExpr& part) { return !(has |= part->GetExpressionClass() == kind); });
  return has;
}

void AddItems(const Syntax& select, duck::ParsedExprs& list) {
  std::optional<Syntax> generator;
  for (const Syntax& item : select.All("SparkItem")) {
    if (const auto star = item.Find("SparkStar")) {
      list.push_back(ParseStar(*star));
      continue;
    }
    Term term = ParseWholeTerm(item.Get("Expression"));
    const auto alias = item.Find("SparkItemAlias");
    const std::vector<std::string> names = alias ? alias->Words() : std::vector<std::string>();
    if (IsGenerator(*term.expr)) {
      // DuckDB would zip the rows of two generators, where Spark multiplies them.
      if (std::exchange(generator, item))
        item.Fail(
            sqlstate::kUnsupported,
            "The Spark dialect takes one generator in a select list. Use LATERAL VIEW for more.");
      std::ranges::move(GeneratedColumns(std::move(term.expr), names), std::back_inserter(list));
      continue;
    }
    if (names.size() > 1)
      alias->Fail(sqlstate::kSyntax, "Only a generator, such as explode, can have several aliases");
    if (alias || term.expr->GetExpressionClass() != dd::ExpressionClass::COLUMN_REF)
      term.expr->SetAlias(Identifier(alias ? names[0] : term.name));
    list.push_back(std::move(term.expr));
  }
  // Spark computes the windows after the generator, and DuckDB before it.
  if (generator && std::ranges::any_of(list, [](ParsedExpr& item) {
        return HasClass(item, dd::ExpressionClass::WINDOW);
      }))
    generator->Fail(
        sqlstate::kUnsupported,
        "The Spark dialect does not take a generator beside a window. Use LATERAL VIEW.");
}

// Builds the grouping sets of a GROUP BY.
class Grouper {
 public:
  explicit Grouper(dd::GroupByNode& groups) : groups_(groups) {}

  void Parse(const Syntax& clause) {
    const std::vector<Syntax> items = clause.All("SparkGroupItem");
    if (const auto ending = clause.Find("SparkRollupWord")) {
      groups_.grouping_sets = Expand(*ending, items);
      return;
    }
    groups_.grouping_sets = {{}};
    for (const Syntax& item : items)
      groups_.grouping_sets = Product(item, groups_.grouping_sets, SetsOf(item));
  }

 private:
  static GroupingSets Product(const Syntax& place, const GroupingSets& left,
                              const GroupingSets& right) {
    if (left.size() * right.size() > kMostGroupingSets)
      place.Fail(sqlstate::kLimit, "A GROUP BY may have at most {} grouping sets",
                 kMostGroupingSets);
    GroupingSets product;
    for (const dd::GroupingSet& first : left) {
      for (const dd::GroupingSet& second : right)
        product.emplace_back(first).insert(second.begin(), second.end());
    }
    return product;
  }

  dd::GroupingSet SetOf(const Syntax& item) {
    dd::GroupingSet set;
    auto& known = groups_.group_expressions;
    for (const Syntax& expression : item.All("Expression")) {
      ParsedExpr key = ParseWholeTerm(expression).expr;
      const auto found =
          std::ranges::find_if(known, [&](const ParsedExpr& other) { return other->Equals(*key); });
      set.emplace(found - known.begin());
      if (found == known.end()) known.push_back(std::move(key));
    }
    return set;
  }

  GroupingSets Expand(const Syntax& word, const std::vector<Syntax>& items) {
    GroupingSets sets = {{}};
    for (const Syntax& item : items) {
      const dd::GroupingSet set = SetOf(item);
      if (word.Word() == "cube") {
        sets = Product(item, sets, {set, {}});
      } else {
        sets.push_back(Product(item, {sets.back()}, {set})[0]);
      }
    }
    return sets;
  }

  GroupingSets SetsOf(const Syntax& item) {
    const auto guard = item.transformer().StackCheck();
    if (const auto rollup = item.Find("SparkRollup"))
      return Expand(rollup->Get("SparkRollupWord"), rollup->All("SparkGroupSet"));
    const auto list = item.Find("SparkGroupingSets");
    if (!list) return {SetOf(item)};
    GroupingSets sets;
    for (const Syntax& inner : list->All("SparkInnerGroupItem"))
      std::ranges::move(SetsOf(inner), std::back_inserter(sets));
    return sets;
  }

  dd::GroupByNode& groups_;
};

// Gives each window that only names another that window's definition.
void ResolveWindows(const Syntax& select, ParsedExpr& expr) {
  const std::vector<Syntax> definitions = select.All("SparkNamedWindow");
  if (definitions.empty() || !expr) return;
  spark::VisitParsed(expr, [&](const ParsedExpr& part) {
    auto* window = dynamic_cast<dd::WindowExpression*>(part.get());
    for (const Syntax& definition : definitions | std::views::reverse) {
      const auto name = window != nullptr ? WindowReference(*window) : std::nullopt;
      if (!name || !EqualsFolded(*name, definition.Word())) continue;
      const auto defined = ParseWindow(definition.Get("SparkWindow"));
      window->PartitionsMutable() = std::move(defined->PartitionsMutable());
      window->OrderByMutable() = std::move(defined->OrderByMutable());
      window->WindowStartMutable() = defined->WindowStart();
      window->WindowEndMutable() = defined->WindowEnd();
      window->StartExprMutable() = std::move(defined->StartExprMutable());
      window->EndExprMutable() = std::move(defined->EndExprMutable());
    }
    return true;
  });
}

QueryNodePtr ParseSelect(const Syntax& syntax) {
  auto select = dd::make_uniq<dd::SelectNode>();
  AddItems(syntax, select->select_list);
  const auto from = syntax.Find("SparkFrom");
  select->from_table = from ? ParseFrom(*from) : dd::make_uniq<dd::EmptyTableRef>();
  PutJoinKeysFirst(syntax, *select);
  if (const auto where = syntax.Find("SparkWhere")) select->where_clause = ParseCondition(*where);
  if (syntax.Has("SparkGroupByAll"))
    select->aggregate_handling = dd::AggregateHandling::FORCE_AGGREGATES;
  if (const auto groups = syntax.Find("SparkGroupBy")) Grouper(select->groups).Parse(*groups);
  if (const auto having = syntax.Find("SparkHaving")) select->having = ParseCondition(*having);
  if (const auto qualify = syntax.Find("SparkQualify")) select->qualify = ParseCondition(*qualify);
  for (ParsedExpr& item : select->select_list) ResolveWindows(syntax, item);
  ResolveWindows(syntax, select->qualify);
  if (syntax.Has("SparkDistinct"))
    select->modifiers.push_back(dd::make_uniq<dd::DistinctModifier>());
  return select;
}

QueryNodePtr SelectAll(TableRefPtr from) {
  return duck::Select(duck::ListOf(duck::Star()), std::move(from));
}

QueryNodePtr ParseQueryTerm(const Syntax& term) {
  if (const auto select = term.Find("SparkSelect")) return ParseSelect(*select);
  if (const auto values = term.Find("SparkValues")) return SelectAll(ParseValues(*values));
  if (const auto table = term.Find("TarnTable")) return SelectAll(ParseSource(*table));
  QueryNodePtr inner = ParseQuery(term.Get("SelectStatementInternal"));
  const bool is_plain = inner->modifiers.empty() && inner->cte_map.map.empty();
  return is_plain ? std::move(inner) : SelectAll(duck::Subquery(std::move(inner), ""));
}

QueryNodePtr ParseSetOperations(const Syntax& syntax, bool are_intersections) {
  const auto operand = [&](const Syntax& parent) {
    return are_intersections ? ParseQueryTerm(parent.Get("SparkQueryTerm"))
                             : ParseSetOperations(parent.Get("SparkIntersections"), true);
  };
  QueryNodePtr query = operand(syntax);
  dd::SetOperationNode* last = nullptr;
  idx_t depth = 0;
  for (const Syntax& tail : syntax.All(are_intersections ? "SparkIntersect" : "SparkUnion")) {
    const auto kind = are_intersections        ? dd::SetOperationType::INTERSECT
                      : tail.Word() == "union" ? dd::SetOperationType::UNION
                                               : dd::SetOperationType::EXCEPT;
    const bool keeps_all = tail.Has("SparkAll");
    if (last == nullptr || kind != dd::SetOperationType::UNION || last->setop_type != kind ||
        last->setop_all != keeps_all) {
      CheckNesting(tail, ++depth);
      auto operation = dd::make_uniq<dd::SetOperationNode>();
      operation->setop_type = kind;
      operation->setop_all = keeps_all;
      operation->children.push_back(std::move(query));
      last = operation.get();
      query = std::move(operation);
    }
    last->children.push_back(operand(tail));
  }
  return query;
}

// The item of the select list that `key` names, or gives the position of if `may_be_position`.
ParsedExpr* FindItem(dd::SelectNode& select, const dd::ParsedExpression& key,
                     bool may_be_position) {
  const auto* constant = dynamic_cast<const dd::ConstantExpression*>(&key);
  const auto* column = dynamic_cast<const dd::ColumnRefExpression*>(&key);
  int64_t position = 0;
  if (may_be_position && constant != nullptr) constant->GetLiteral().TryGetInt64(position);
  for (ParsedExpr& item : select.select_list) {
    // A star, or a generator without aliases, gives any number of columns.
    const std::optional<std::string> name = spark::ColumnNameOf(*item);
    if (!name) position = 0;
    if (--position == 0) return &item;
    if (name && column != nullptr && !column->IsQualified() && column->GetColumnName() == *name)
      return &item;
  }
  return nullptr;
}

// An item can stand in for its name unless computing it again could give another value.
bool CanRepeat(ParsedExpr& item) {
  bool unnests = false;
  spark::VisitParsed(item,
                     [&](const ParsedExpr& part) { return !(unnests |= IsGenerator(*part)); });
  return !unnests && !spark::IsRandom(item) && !item->HasSubquery() &&
         !HasClass(item, dd::ExpressionClass::WINDOW);
}

// In a key of ORDER BY, Spark looks for a name in the select list first, except within an
// aggregate. DuckDB does so only if the name is the whole key.
void ResolveSortKey(dd::SelectNode& select, ParsedExpr& key) {
  const bool is_whole = key->GetExpressionClass() == dd::ExpressionClass::CONSTANT ||
                        key->GetExpressionClass() == dd::ExpressionClass::COLUMN_REF;
  if (ParsedExpr* item = FindItem(select, *key, true)) {
    if (!CanRepeat(*item)) return;
    key = (*item)->Copy();
    key->ClearAlias();
  } else if (!is_whole) {
    spark::VisitParsed(key, [&](ParsedExpr& part) {
      ParsedExpr* named = FindItem(select, *part, false);
      if (named == nullptr) return !spark::IsAggregateCall(*part);
      part = spark::SecondUse(*named);
      part->ClearAlias();
      return false;
    });
  } else if (key->GetExpressionClass() == dd::ExpressionClass::CONSTANT ||
             select.select_list.size() > 1 || !dd::StarExpression::IsStar(*select.select_list[0]) ||
             select.from_table->type == dd::TableReferenceType::JOIN) {
    // Only DuckDB knows which column a star has under this name or at this position.
    if (!std::ranges::all_of(
            select.select_list,
            [](const ParsedExpr& other) { return spark::ColumnNameOf(*other).has_value(); }) ||
        key->GetExpressionClass() == dd::ExpressionClass::CONSTANT)
      return;
  }
  key = spark::Deferred("sort_key", std::move(key));
}

void AddOrder(const Syntax& clause, QueryNodePtr& query) {
  if (query->type != dd::QueryNodeType::SELECT_NODE)
    query = SelectAll(duck::Subquery(std::move(query), ""));
  auto order = dd::make_uniq<dd::OrderModifier>();
  order->orders = ParseOrder(clause);
  ParsedExpr& first = order->orders[0].expression;
  const auto* column = dynamic_cast<const dd::ColumnRefExpression*>(first.get());
  if (order->orders.size() == 1 && column != nullptr && !column->IsQualified() &&
      column->GetColumnName() == "all") {
    first = duck::Star();
    first->Cast<dd::StarExpression>().IsColumnsMutable() = true;
  } else {
    for (dd::OrderByNode& node : order->orders)
      duck::At(clause.location(),
               [&] { ResolveSortKey(query->Cast<dd::SelectNode>(), node.expression); });
  }
  query->modifiers.push_back(std::move(order));
}

ParsedExpr ParseRowCount(const std::optional<Syntax>& clause) {
  const auto count = clause ? clause->Find("Expression") : std::nullopt;
  return count ? Located(*count, spark::Deferred("row_count", ParseTerm(*count).expr)) : nullptr;
}

void AddSelectSyntax(Grammar& grammar) {
  grammar.Add("SparkStarQualifier <- (SparkName '.')*");
  grammar.Add("SparkStar <- SparkStarQualifier '*' ('EXCEPT' Parens(List(SparkColumn)))?");
  grammar.Add("SparkItemAlias <- ('AS' (SparkWord / Parens(List(SparkWord)))) / SparkBareAlias");
  grammar.Add("SparkItem <- SparkStar / (Expression SparkItemAlias?)");
  AddWordRule(grammar, "SparkRollupWord", "rollup cube");
  grammar.Add("SparkGroupSet <- Parens(List(Expression)?) / Expression");
  grammar.Add("SparkRollup <- SparkRollupWord Parens(List(SparkGroupSet))");
  grammar.Add(
      "SparkInnerGroupItem <- SparkRollup / SparkGroupingSets / Parens(List(Expression)?) / "
      "Expression");
  grammar.Add("SparkGroupingSets <- 'GROUPING' 'SETS' Parens(List(SparkInnerGroupItem))");
  grammar.Add("SparkGroupItem <- SparkRollup / SparkGroupingSets / Expression");
  grammar.Add("SparkGroupByAll <- 'GROUP' 'BY' 'ALL'");
  grammar.Add("SparkGroupBy <- 'GROUP' 'BY' List(SparkGroupItem) ('WITH' SparkRollupWord)?");
  grammar.Add("SparkHaving <- 'HAVING' Expression");
  grammar.Add("SparkQualify <- 'QUALIFY' Expression");
  grammar.Add("SparkNamedWindow <- SparkName 'AS' SparkWindow");
  grammar.Add(
      R"(SparkSelect <- 'SELECT' (SparkDistinct / 'ALL')? List(SparkItem) SparkFrom? SparkWhere?
          (SparkGroupByAll / SparkGroupBy)? SparkHaving? ('WINDOW' List(SparkNamedWindow))? SparkQualify?)");
}

}  // namespace

ParsedExpr ParseStar(const Syntax& syntax) {
  const std::vector<std::string> qualifier = syntax.Get("SparkStarQualifier").Words();
  if (qualifier.size() > 1)
    syntax.Fail(sqlstate::kUnsupported, "The Spark dialect takes one name before .*, not several");
  auto star = dd::make_uniq<dd::StarExpression>(Identifier(qualifier.empty() ? "" : qualifier[0]));
  for (const Syntax& column : syntax.All("SparkColumn")) {
    const std::vector<std::string> parts = column.Words();
    if (parts.size() > 2)
      column.Fail(sqlstate::kUnsupported,
                  "The Spark dialect's EXCEPT takes columns, and not their fields");
    star->ExcludeListMutable().emplace(Identifier(parts.size() == 2 ? parts[0] : ""),
                                       Identifier(parts.back()));
  }
  return Located(syntax, std::move(star));
}

QueryNodePtr ParseQuery(const Syntax& syntax) {
  const auto guard = syntax.transformer().StackCheck();
  QueryNodePtr query = ParseSetOperations(syntax, false);
  if (const auto order = syntax.Find("SparkOrderBy")) AddOrder(*order, query);

  if (const auto layout = syntax.Find("SparkLayout"))
    layout->Fail(sqlstate::kUnsupported,
                 "Tarn has no partitions for SORT BY, DISTRIBUTE BY or CLUSTER BY to arrange. Use "
                 "ORDER BY.");
  auto limit = dd::make_uniq<dd::LimitModifier>();
  limit->limit = ParseRowCount(syntax.Find("SparkLimit"));
  limit->offset = ParseRowCount(syntax.Find("SparkOffset"));
  if (limit->limit || limit->offset) query->modifiers.push_back(std::move(limit));
  if (const auto with = syntax.Find("SparkWith"))
    query->cte_map = with->Inner<dd::CommonTableExpressionMap>();
  return query;
}

void AddSparkQueries(Grammar& grammar) {
  AddSelectSyntax(grammar);
  AddWordRule(grammar, "SparkUnionWord", "union except minus");
  grammar.Add("SparkAll <- 'ALL'");
  grammar.Add(
      "SparkQueryTerm <- SparkSelect / SparkValues / ('TABLE' TarnTable) / "
      "Parens(SelectStatementInternal)");
  grammar.Add("SparkIntersect <- 'INTERSECT' (SparkAll / 'DISTINCT')? SparkQueryTerm");
  grammar.Add("SparkIntersections <- SparkQueryTerm SparkIntersect*");
  grammar.Add("SparkUnion <- SparkUnionWord (SparkAll / 'DISTINCT')? SparkIntersections");
  grammar.Add("SparkWith <- WithClause");
  grammar.Add("SparkLayout <- ('SORT' / 'DISTRIBUTE' / 'CLUSTER') 'BY' List(SparkSortItem)");
  grammar.Add("SparkLimit <- 'LIMIT' ('ALL' / Expression)");
  grammar.Add("SparkOffset <- 'OFFSET' Expression");
  grammar.Replace<dd::unique_ptr<dd::SelectStatement>>(
      R"(SelectStatementInternal <- SparkWith? SparkIntersections SparkUnion* SparkOrderBy? SparkLayout*
          SparkLimit? SparkOffset?)",
      [](const Syntax& query) { return duck::Statement(ParseQuery(query)); });
}

}  // namespace tarn::sql
