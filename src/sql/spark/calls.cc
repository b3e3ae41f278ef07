// Calls of functions, with their lambdas, windows and special forms.

#include "base/text.h"
#include "sql/spark/rules.h"

namespace tarn::sql {
namespace {

using dd::WindowBoundary;

ParsedExpr ParseLambda(const Syntax& lambda) {
  dd::vector<std::string> names;
  for (const Syntax& name : lambda.All("SparkName")) names.push_back(name.Word());
  return dd::make_uniq<dd::LambdaExpression>(std::move(names),
                                             ParseTerm(lambda.Get("Expression")).expr);
}

Term ParseArgument(const Syntax& argument, const std::string& function) {
  if (const auto lambda = argument.Find("SparkLambda"))
    return {ParseLambda(*lambda), "lambdafunction()"};
  if (const auto syntax = argument.Find("SparkStar")) {
    ParsedExpr star = ParseStar(*syntax);
    star->Cast<dd::StarExpression>().IsColumnsMutable() = true;
    return {
        dd::make_uniq<dd::OperatorExpression>(dd::ExpressionType::OPERATOR_UNPACK, std::move(star)),
        function == "count" ? "1" : "*"};
  }
  Term term = ParseTerm(argument.Get("Expression"));
  if (const auto alias = argument.Find("SparkWord")) {
    if (function != "struct")
      alias->Fail(sqlstate::kSyntax, "Only the arguments of struct can have an alias");
    term.expr->SetAlias(Identifier(alias->Word()));
  }
  return term;
}

// Sets one end of a frame. `offset` takes the n of "n PRECEDING".
WindowBoundary ParseBound(const Syntax& bound, bool counts_rows, ParsedExpr& offset) {
  const auto side = bound.Find("SparkSide");
  if (!side)
    return counts_rows ? WindowBoundary::CURRENT_ROW_ROWS : WindowBoundary::CURRENT_ROW_RANGE;
  const bool precedes = side->Word() == "preceding";
  const auto value = bound.Find("SparkValue");
  if (!value)
    return precedes ? WindowBoundary::UNBOUNDED_PRECEDING : WindowBoundary::UNBOUNDED_FOLLOWING;
  offset = Located(*value, spark::Deferred(counts_rows ? "window_offset" : "range_offset",
                                           ParseValue(*value).expr));
  if (counts_rows)
    return precedes ? WindowBoundary::EXPR_PRECEDING_ROWS : WindowBoundary::EXPR_FOLLOWING_ROWS;
  return precedes ? WindowBoundary::EXPR_PRECEDING_RANGE : WindowBoundary::EXPR_FOLLOWING_RANGE;
}

void ParseFrame(const Syntax& frame, dd::WindowExpression& window) {
  const bool counts_rows = frame.Word() == "rows";
  const std::vector<Syntax> bounds = frame.All("SparkBound");
  window.WindowStartMutable() = ParseBound(bounds[0], counts_rows, window.StartExprMutable());
  window.WindowEndMutable() = bounds.size() > 1
                                  ? ParseBound(bounds[1], counts_rows, window.EndExprMutable())
                              : counts_rows ? WindowBoundary::CURRENT_ROW_ROWS
                                            : WindowBoundary::CURRENT_ROW_RANGE;
  if (window.WindowStart() == WindowBoundary::UNBOUNDED_FOLLOWING ||
      window.WindowEnd() == WindowBoundary::UNBOUNDED_PRECEDING)
    frame.Fail(sqlstate::kSyntax, "This frame ends before it starts");
}

Term Finish(const Syntax& place, spark::WrittenCall call, std::vector<Term> arguments) {
  std::vector<std::string> names;
  for (Term& argument : arguments) {
    call.arguments.push_back(std::move(argument.expr));
    names.push_back(std::move(argument.name));
  }
  std::string name =
      Format("{}({}{})", call.name, call.is_distinct ? "DISTINCT " : "", Join(names, ", "));
  return {CallAt(place, std::move(call)), std::move(name)};
}

void AddWindowSyntax(Grammar& grammar) {
  AddWordRule(grammar, "SparkDirection", "asc desc");
  AddWordRule(grammar, "SparkEnd", "first last");
  AddWordRule(grammar, "SparkSide", "preceding following");
  AddWordRule(grammar, "SparkFrameUnit", "rows range");
  grammar.Add("SparkSortItem <- Expression SparkDirection? ('NULLS' SparkEnd)?");
  grammar.Add("SparkOrderBy <- 'ORDER' 'BY' List(SparkSortItem)");
  grammar.Add("SparkBound <- ('UNBOUNDED' SparkSide) / ('CURRENT' 'ROW') / (SparkValue SparkSide)");
  grammar.Add(
      "SparkFrame <- SparkFrameUnit (('BETWEEN' SparkBound 'AND' SparkBound) / SparkBound)");
  grammar.Add(
      R"(SparkWindow <- Parens(('PARTITION' 'BY' List(Expression))? SparkOrderBy? SparkFrame?) /
          Parens(SparkName) / SparkName)");
}

}  // namespace

ParsedExpr CallAt(const Syntax& place, spark::WrittenCall call) {
  return Located(place,
                 duck::At(place.location(), [&] { return spark::LowerCall(std::move(call)); }));
}

dd::vector<dd::OrderByNode> ParseOrder(const Syntax& order) {
  dd::vector<dd::OrderByNode> nodes;
  for (const Syntax& item : order.All("SparkSortItem")) {
    const auto direction = item.Find("SparkDirection");
    const bool ascends = !direction || direction->Word() == "asc";
    // In Spark, a null is smaller than any value.
    const auto end = item.Find("SparkEnd");
    const bool has_nulls_first = end ? end->Word() == "first" : ascends;
    nodes.emplace_back(
        ascends ? dd::OrderType::ASCENDING : dd::OrderType::DESCENDING,
        has_nulls_first ? dd::OrderByNullType::NULLS_FIRST : dd::OrderByNullType::NULLS_LAST,
        ParseWholeTerm(item.Get("Expression")).expr);
  }
  return nodes;
}

dd::unique_ptr<dd::WindowExpression> ParseWindow(const Syntax& syntax) {
  auto window = dd::make_uniq<dd::WindowExpression>("", "", "count");
  window->WindowStartMutable() = WindowBoundary::UNBOUNDED_PRECEDING;
  window->WindowEndMutable() = WindowBoundary::CURRENT_ROW_RANGE;
  if (const auto name = syntax.Find("SparkName"))
    window->PartitionsMutable().push_back(
        spark::Deferred("named_window", dd::ConstantExpression::String(name->Word())));
  for (const Syntax& partition : syntax.All("Expression"))
    window->PartitionsMutable().push_back(spark::Deferred("sort_key", ParseTerm(partition).expr));
  if (const auto order = syntax.Find("SparkOrderBy")) window->OrderByMutable() = ParseOrder(*order);
  for (dd::OrderByNode& node : window->OrderByMutable())
    node.expression = spark::Deferred("sort_key", std::move(node.expression));
  if (const auto frame = syntax.Find("SparkFrame")) ParseFrame(*frame, *window);
  return window;
}

std::optional<std::string> WindowReference(const dd::WindowExpression& window) {
  if (window.Partitions().empty() || spark::DeferredName(*window.Partitions()[0]) != "named_window")
    return std::nullopt;
  const auto& name =
      window.Partitions()[0]->Cast<dd::FunctionExpression>().GetArguments()[1].GetExpression();
  return name.Cast<dd::ConstantExpression>().GetLiteral().text;
}

Term ParseCall(const Syntax& syntax) {
  spark::WrittenCall call{.name = Lower(Join(syntax.Get("SparkColumn").Words(), "."))};
  std::vector<Term> arguments;
  for (const Syntax& argument : syntax.All("SparkArgument"))
    arguments.push_back(ParseArgument(argument, call.name));
  call.is_distinct = syntax.Has("SparkDistinct");
  if (const auto nulls = syntax.Find("SparkNullTreatment"))
    call.ignores_nulls = nulls->Word() == "ignore";
  if (const auto filter = syntax.Find("SparkWhere")) call.filter = ParseCondition(*filter);
  if (const auto order = syntax.Find("SparkOrderBy")) call.within_group = ParseOrder(*order);
  for (dd::OrderByNode& node : call.within_group)
    node.expression = spark::Deferred("sort_key", std::move(node.expression));
  if (const auto window = syntax.Find("SparkWindow")) call.window = ParseWindow(*window);
  return Finish(syntax, std::move(call), std::move(arguments));
}

Term ParseSpecialCall(const Syntax& special) {
  const Syntax syntax = Chosen(special);
  std::string function = syntax.Word();
  std::vector<Term> arguments;
  if (const auto field = syntax.Find("SparkWord"))
    arguments.push_back({dd::ConstantExpression::String(field->Word()), field->Word()});
  for (const Syntax& value : syntax.All("SparkValue")) arguments.push_back(ParseValue(value));
  if (const auto side = syntax.Find("SparkTrimSide"); side && side->Word() != "both")
    function = side->Word() == "leading" ? "ltrim" : "rtrim";
  return Finish(syntax, {.name = function}, std::move(arguments));
}

void AddSparkCalls(Grammar& grammar) {
  AddWindowSyntax(grammar);
  AddWordRule(grammar, "SparkIgnoreWord", "ignore respect");
  grammar.Add("SparkLambda <- (SparkName / Parens(List(SparkName))) '->' Expression");
  grammar.Add("SparkArgument <- SparkLambda / SparkStar / (Expression ('AS' SparkWord)?)");
  grammar.Add("SparkDistinct <- 'DISTINCT'");
  grammar.Add("SparkNullTreatment <- SparkIgnoreWord 'NULLS'");
  grammar.Add("SparkWhere <- 'WHERE' Expression");
  grammar.Add(
      R"(SparkCall <- SparkColumn Parens((SparkDistinct / 'ALL')? List(SparkArgument)? SparkNullTreatment?)
          ('WITHIN' 'GROUP' Parens(SparkOrderBy))? ('FILTER' Parens(SparkWhere))? SparkNullTreatment?
          ('OVER' SparkWindow)?)");

  for (const auto& [rule, words] : {std::pair("SparkExtractWord", "extract"),
                                    {"SparkTrimWord", "trim"},
                                    {"SparkTrimSide", "both leading trailing"},
                                    {"SparkSubstringWord", "substring substr"},
                                    {"SparkPositionWord", "position"},
                                    {"SparkOverlayWord", "overlay"}})
    AddWordRule(grammar, rule, words);
  grammar.Add("SparkExtract <- SparkExtractWord Parens(SparkWord 'FROM' SparkValue)");
  grammar.Add("SparkTrim <- SparkTrimWord Parens(SparkTrimSide? SparkValue? 'FROM' SparkValue)");
  grammar.Add(
      "SparkSubstring <- SparkSubstringWord Parens(SparkValue 'FROM' SparkValue ('FOR' "
      "SparkValue)?)");
  grammar.Add("SparkPosition <- SparkPositionWord Parens(SparkValue 'IN' SparkValue)");
  grammar.Add(R"(SparkOverlay <- SparkOverlayWord
          Parens(SparkValue 'PLACING' SparkValue 'FROM' SparkValue ('FOR' SparkValue)?))");
  grammar.Add(
      "SparkSpecialCall <- SparkExtract / SparkTrim / SparkSubstring / SparkPosition / "
      "SparkOverlay");
}

}  // namespace tarn::sql
