// Spark's operators, with their precedence, and the operands other than literals and calls.

#include "base/limits.h"
#include "base/text.h"
#include "encoding/variant/path.h"
#include "sql/spark/rules.h"
#include "sql/spark/tokenizer.h"

namespace tarn::sql {
namespace {

using dd::ExpressionType;
using spark::Deferred;

ParsedExpr Negated(ParsedExpr condition) { return Deferred("not", std::move(condition)); }

ParsedExpr SubqueryOf(const Syntax& parent, dd::SubqueryType kind, ParsedExpr operand = nullptr) {
  auto subquery = dd::make_uniq<dd::SubqueryExpression>();
  subquery->SubqueryMutable() = duck::Statement(ParseQuery(parent.Get("SelectStatementInternal")));
  subquery->GetSubqueryTypeMutable() = kind;
  if (operand) subquery->GetComparisonTypeMutable() = ExpressionType::COMPARE_EQUAL;
  subquery->GetChildMutable() = std::move(operand);
  return subquery;
}

Term ParseCase(const Syntax& choice) {
  std::optional<Term> operand;
  if (const auto expression = choice.Find("Expression")) operand = ParseTerm(*expression);
  duck::ParsedExprs parts;
  std::string name = "CASE";
  for (const Syntax& branch : choice.All("SparkWhen")) {
    Term when = ParseTerm(branch.All("Expression")[0]);
    Term then = ParseTerm(branch.All("Expression")[1]);
    if (operand)
      when = {Deferred("=", spark::SecondUse(operand->expr), std::move(when.expr)),
              Format("({} = {})", Excerpt(operand->name), when.name)};
    name += Format(" WHEN {} THEN {}", when.name, then.name);
    parts.push_back(std::move(when.expr));
    parts.push_back(std::move(then.expr));
  }
  const auto clause = choice.Find("SparkElse");
  Term otherwise =
      clause ? ParseTerm(clause->Get("Expression")) : Term{dd::ConstantExpression::Null()};
  parts.push_back(std::move(otherwise.expr));
  return {Deferred("case", std::move(parts)),
          name + (clause ? " ELSE " + otherwise.name : "") + " END"};
}

// A cast of a column keeps the column's name.
Term CastTerm(const std::string& function, Term value, const Syntax& parent) {
  const auto type = parent.Get("TarnType").Inner<LogicalType>();
  const std::string name =
      spark::ColumnNameOf(*value.expr)
          .value_or(Format("{}({} AS {})", dd::StringUtil::Upper(function), value.name,
                           dd::StringUtil::Upper(SparkTextOf(parent.Get("TarnType")).value())));
  return {Deferred(function, std::move(value.expr),
                   dd::make_uniq<dd::CastExpression>(type, dd::ConstantExpression::Null())),
          name};
}

// One expression in parentheses is itself, and several are a struct.
Term ParseGroup(const Syntax& group) {
  const std::vector<Syntax> parts = group.All("Expression");
  if (parts.size() == 1) return ParseTerm(parts[0]);
  spark::WrittenCall call{.name = "struct"};
  for (const Syntax& part : parts) call.arguments.push_back(ParseTerm(part).expr);
  return {CallAt(group, std::move(call)), "struct"};
}

Term ParseColumn(const Syntax& column) {
  const std::vector<std::string> parts = column.Words();
  const bool is_quoted = column.location().length > parts[0].size();
  if (!is_quoted && IsAmong(parts[0], {"current_date", "current_timestamp", "current_user",
                                       "session_user", "current_time"}))
    return {CallAt(column, {.name = Lower(parts[0])}), Lower(parts[0]) + "()"};
  if (!is_quoted && EqualsFolded(parts[0], "default"))
    return {dd::make_uniq<dd::DefaultExpression>(), "DEFAULT"};
  return {dd::make_uniq<dd::ColumnRefExpression>(
              dd::StringsToIdentifiers({parts.begin(), parts.end()})),
          parts.back()};
}

Term ParseAtom(const Syntax& atom) {
  const std::string& rule = atom.result().Name();
  if (rule == "SparkLiteral") return ParseLiteral(atom);
  if (rule == "SparkColumn") return ParseColumn(atom);
  if (rule == "SparkCall") return ParseCall(atom);
  if (rule == "SparkSpecialCall") return ParseSpecialCall(atom);
  if (rule == "SparkGroup") return ParseGroup(atom);
  if (rule == "SparkCase") return ParseCase(atom);
  if (rule == "SparkCast") return CastTerm(atom.Word(), ParseTerm(atom.Get("Expression")), atom);
  if (rule == "SparkExists") return {SubqueryOf(atom, dd::SubqueryType::EXISTS), "exists()"};
  if (rule == "SparkScalarQuery")
    return {SubqueryOf(atom, dd::SubqueryType::SCALAR), "scalarsubquery()"};
  return {atom.Inner<ParsedExpr>(), "?"};
}

Term ApplyPath(Term value, const Syntax& syntax) {
  variant::Path path;
  std::vector<Syntax> steps = syntax.All("SparkPathStep");
  steps.insert(steps.begin(), syntax.Get("SparkPathStart"));
  for (const Syntax& step : steps) {
    if (const auto index = step.Find("TarnNumber")) {
      path.emplace_back(static_cast<uint32_t>(index->Integer(0, INT32_MAX, "An index in a path")));
    } else {
      path.emplace_back(value.name = step.Word());
    }
  }
  return {Deferred("variant_get", std::move(value.expr), duck::Constant(variant::FormatPath(path))),
          value.name};
}

Term ApplySuffix(Term value, const Syntax& suffix) {
  const std::string& rule = suffix.result().Name();
  if (rule == "SparkPath") return ApplyPath(std::move(value), suffix);
  if (rule == "SparkCastSuffix") {
    const bool is_path =
        spark::DeferredName(*value.expr) == "variant_get" && !value.name.ends_with(')');
    const std::string name = value.name;
    Term cast = CastTerm("cast", std::move(value), suffix);
    return {std::move(cast.expr), is_path ? name : cast.name};
  }
  if (rule == "SparkField")
    return {Deferred(".", std::move(value.expr), dd::ConstantExpression::String(suffix.Word())),
            suffix.Word()};
  Term index = ParseTerm(suffix.Get("Expression"));
  return {Deferred("[]", std::move(value.expr), std::move(index.expr)),
          Format("{}[{}]", value.name, index.name)};
}

Term ParseOperand(const Syntax& operand) {
  const auto guard = operand.transformer().StackCheck();
  if (const auto prefixed = operand.Find("SparkPrefixed")) {
    const std::string sign = prefixed->Word();
    Term value = ParseOperand(prefixed->Get("SparkOperand"));
    return {Located(*prefixed, Deferred(sign == "~" ? "~" : (sign == "-" ? "negative" : "positive"),
                                        std::move(value.expr))),
            Format("({} {})", sign, value.name)};
  }
  const Syntax atom = Chosen(operand.Get("SparkAtom"));
  Term term = ParseAtom(atom);
  term.expr = Located(atom, std::move(term.expr));
  const std::vector<Syntax> suffixes = operand.All("SparkSuffix");
  CheckNesting(operand, suffixes.size());
  for (const Syntax& suffix : suffixes) {
    term = ApplySuffix(std::move(term), Chosen(suffix));
    term.expr = Located(suffix, std::move(term.expr));
  }
  return term;
}

// An operator with a higher number binds more tightly.
int PrecedenceOf(const std::string& symbol) {
  if (IsAmong(symbol, {"*", "/", "%", "div"})) return 6;
  if (IsAmong(symbol, {"+", "-", "||"})) return 5;
  if (IsAmong(symbol, {"<<", ">>", ">>>"})) return 4;
  return symbol == "&" ? 3 : (symbol == "^" ? 2 : (symbol == "|" ? 1 : 0));
}

// Joins `left` to the operands in `tails` for as long as their operators bind at least as tightly
// as `precedence`.
Term Climb(Term left, std::span<const Syntax>& tails, int precedence) {
  static const std::map<std::string, std::string> kSynonyms = {
      {"==", "="}, {"<>", "!="}, {"||", "concat"}};
  while (!tails.empty() && PrecedenceOf(tails[0].Word()) >= precedence) {
    const Syntax tail = tails[0];
    const std::string symbol = tail.Word();
    tails = tails.subspan(1);
    Term right = Climb(ParseOperand(tail.Get("SparkOperand")), tails, PrecedenceOf(symbol) + 1);
    left = {Located(tail.Get("SparkOperator"),
                    Deferred(kSynonyms.contains(symbol) ? kSynonyms.at(symbol) : symbol,
                             std::move(left.expr), std::move(right.expr))),
            symbol == "||" ? Format("concat({}, {})", left.name, right.name)
                           : Format("({} {} {})", left.name, symbol, right.name)};
  }
  return left;
}

ParsedExpr Conjunction(bool is_and, duck::ParsedExprs conditions) {
  if (conditions.size() == 1) return std::move(conditions[0]);
  return dd::make_uniq<dd::ConjunctionExpression>(
      is_and ? ExpressionType::CONJUNCTION_AND : ExpressionType::CONJUNCTION_OR,
      std::move(conditions));
}

ParsedExpr ApplyLike(ParsedExpr value, const Syntax& like) {
  const std::string function = like.Get("SparkLikeWord").Word();
  const auto quantifier = like.Find("SparkQuantifierWord");
  if (!quantifier) {
    spark::WrittenCall call{
        .name = function,
        .arguments = duck::ListOf(std::move(value), ParseValue(like.Get("SparkValue")).expr)};
    if (const auto escape = like.Find("TarnText"))
      call.arguments.push_back(dd::ConstantExpression::String(escape->Word()));
    return CallAt(like, std::move(call));
  }
  duck::ParsedExprs tests;
  for (const Syntax& pattern : like.All("Expression"))
    tests.push_back(Deferred(function, spark::SecondUse(value), ParseTerm(pattern).expr));
  return Conjunction(quantifier->Word() == "all", std::move(tests));
}

// Applies a test such as BETWEEN, without any NOT that it has.
ParsedExpr ApplyTest(ParsedExpr value, const Syntax& test) {
  const std::string& rule = test.result().Name();
  const auto operand = [&](size_t position) {
    return ParseValue(test.All("SparkValue").at(position)).expr;
  };
  if (rule == "SparkLike") return ApplyLike(std::move(value), test);
  if (rule == "SparkBetween") {
    ParsedExpr is_above = Deferred(">=", spark::SecondUse(value), operand(0));
    return Conjunction(
        true, duck::ListOf(std::move(is_above), Deferred("<=", std::move(value), operand(1))));
  }
  if (rule == "SparkInQuery")
    return SubqueryOf(test, dd::SubqueryType::ANY, Deferred("in_operand", std::move(value)));
  if (rule == "SparkInList") {
    duck::ParsedExprs values = duck::ListOf(std::move(value));
    for (const Syntax& element : test.All("Expression")) values.push_back(ParseTerm(element).expr);
    return Deferred("in", std::move(values));
  }
  if (rule == "SparkIsDistinct") return Negated(Deferred("<=>", std::move(value), operand(0)));
  const std::string word = test.Get("SparkTruth").Word();
  if (word != "null") value = Deferred("boolean_only", std::move(value));
  if (word == "true" || word == "false")
    return Deferred("<=>", std::move(value), dd::ConstantExpression::Boolean(word == "true"));
  return dd::make_uniq<dd::OperatorExpression>(test.Has("SparkNot")
                                                   ? ExpressionType::OPERATOR_IS_NOT_NULL
                                                   : ExpressionType::OPERATOR_IS_NULL,
                                               std::move(value));
}

// NOT LIKE ANY means that some pattern does not match, and so that not all of them do.
ParsedExpr ApplyNegatedTest(ParsedExpr value, const Syntax& test) {
  ParsedExpr holds = ApplyTest(std::move(value), test);
  if (holds->GetExpressionType() == ExpressionType::OPERATOR_IS_NOT_NULL) return holds;
  if (test.Has("SparkQuantifierWord") &&
      holds->GetExpressionClass() == dd::ExpressionClass::CONJUNCTION) {
    const bool is_and = holds->GetExpressionType() == ExpressionType::CONJUNCTION_AND;
    holds = Conjunction(!is_and,
                        std::move(holds->Cast<dd::ConjunctionExpression>().GetChildrenMutable()));
  }
  return Negated(std::move(holds));
}

Term ParsePredicate(const Syntax& predicate) {
  Term term = ParseValue(predicate.Get("SparkValue"));
  if (const auto choice = predicate.Find("SparkTest")) {
    const Syntax test = Chosen(*choice);
    const bool is_negated = test.Has("SparkNot");
    term.expr = duck::At(test.location(), [&] {
      return Located(test, (is_negated ? ApplyNegatedTest : ApplyTest)(std::move(term.expr), test));
    });
    term.name = Format("({} {})", term.name, SparkTextOf(test).value());
  }
  const std::vector<Syntax> negations = predicate.All("SparkNot");
  CheckNesting(predicate, negations.size());
  for (const Syntax& negation : negations)
    term = {Located(negation, Negated(std::move(term.expr))), Format("(NOT {})", term.name)};
  return term;
}

Term ParseLogic(const Syntax& syntax, bool is_and) {
  std::vector<Term> terms;
  for (const Syntax& part : syntax.All(is_and ? "SparkPredicate" : "SparkAnd"))
    terms.push_back(is_and ? ParsePredicate(part) : ParseLogic(part, true));
  if (terms.size() == 1) return std::move(terms[0]);
  duck::ParsedExprs conditions;
  std::vector<std::string> names;
  for (Term& term : terms) {
    conditions.push_back(Deferred("condition", std::move(term.expr)));
    names.push_back(std::move(term.name));
  }
  return {Located(syntax, Conjunction(is_and, std::move(conditions))),
          Format("({})", Join(names, is_and ? " AND " : " OR "))};
}

// Spark gives false where IN (SELECT ...) or its negation would be null. A condition cannot tell
// the two apart, and is left as it is so that DuckDB can make it a semi join.
void HideNullsOfIn(ParsedExpr& expr, bool is_condition, bool is_negated) {
  const std::string function = spark::DeferredName(*expr);
  const bool is_logic = function == "not" || function == "condition" ||
                        expr->GetExpressionClass() == dd::ExpressionClass::CONJUNCTION;
  dd::ParsedExpressionIterator::EnumerateChildren(*expr, [&](ParsedExpr& child) {
    HideNullsOfIn(child, is_logic && is_condition, is_logic && is_negated != (function == "not"));
  });
  const auto* subquery = dynamic_cast<const dd::SubqueryExpression*>(expr.get());
  if (!is_condition && subquery != nullptr && subquery->GetSubqueryType() == dd::SubqueryType::ANY)
    expr = Deferred("coalesce", std::move(expr), dd::ConstantExpression::Boolean(is_negated));
}

void AddOperands(Grammar& grammar) {
  AddWordRule(grammar, "SparkCastWord", "cast try_cast");
  AddWordRule(grammar, "SparkPrefix", "- + ~");
  grammar.Add("SparkCast <- SparkCastWord Parens(Expression 'AS' TarnType)");
  grammar.Add("SparkWhen <- 'WHEN' Expression 'THEN' Expression");
  grammar.Add("SparkElse <- 'ELSE' Expression");
  grammar.Add("SparkCase <- 'CASE' Expression? SparkWhen+ SparkElse? 'END'");
  grammar.Add("SparkExists <- 'EXISTS' Parens(SelectStatementInternal)");
  grammar.Add("SparkGroup <- Parens(List(Expression))");
  grammar.Add("SparkScalarQuery <- Parens(SelectStatementInternal)");
  grammar.Add("SparkColumn <- SparkName ('.' SparkWord)*");
  grammar.Add("SparkParameter <- Parameter");
  grammar.Add(R"(SparkAtom <- SparkLiteral / SparkCase / SparkCast / SparkExists / SparkGroup /
          SparkScalarQuery / SparkSpecialCall / SparkCall / SparkColumn / SparkParameter)");
  grammar.Add("SparkSubscript <- '[' Expression ']'");
  grammar.Add("SparkField <- '.' SparkWord");
  grammar.Add("SparkCastSuffix <- '::' TarnType");
  grammar.Add("SparkPathStart <- SparkWord / ('[' (TarnNumber / TarnText) ']')");
  grammar.Add("SparkPathStep <- ('.' SparkWord) / ('[' (TarnNumber / TarnText) ']')");
  grammar.Add("SparkPath <- ':' SparkPathStart SparkPathStep*");
  grammar.Add("SparkSuffix <- SparkSubscript / SparkField / SparkCastSuffix / SparkPath");
  grammar.Add("SparkPrefixed <- SparkPrefix SparkOperand");
  grammar.Add("SparkOperand <- (SparkAtom SparkSuffix*) / SparkPrefixed");
}

}  // namespace

Term ParseValue(const Syntax& value) {
  const std::vector<Syntax> all = value.All("SparkTail");
  CheckNesting(value, all.size());
  std::span<const Syntax> tails = all;
  return Climb(ParseOperand(value.Get("SparkOperand")), tails, 0);
}

Term ParseWholeTerm(const Syntax& expression) {
  Term term = ParseTerm(expression);
  HideNullsOfIn(term.expr, false, false);
  return term;
}

Term ParseTerm(const Syntax& expression) {
  const auto guard = expression.transformer().StackCheck();
  return ParseLogic(expression, false);
}

ParsedExpr ParseCondition(const Syntax& parent) {
  const Syntax expression = parent.Get("Expression");
  ParsedExpr condition = Located(expression, Deferred("condition", ParseTerm(expression).expr));
  HideNullsOfIn(condition, true, false);
  return condition;
}

void AddSparkExpressions(Grammar& grammar) {
  AddOperands(grammar);
  grammar.Add("SparkTail <- SparkOperator SparkOperand");
  grammar.Add("SparkValue <- SparkOperand SparkTail*");
  AddWordRule(grammar, "SparkNot", "not !");
  AddWordRule(grammar, "SparkTruth", "null true false unknown");
  AddWordRule(grammar, "SparkLikeWord", "like ilike rlike regexp");
  AddWordRule(grammar, "SparkQuantifierWord", "any some all");
  grammar.Add("SparkBetween <- SparkNot? 'BETWEEN' SparkValue 'AND' SparkValue");
  grammar.Add("SparkInQuery <- SparkNot? 'IN' Parens(SelectStatementInternal)");
  grammar.Add("SparkInList <- SparkNot? 'IN' Parens(List(Expression))");
  grammar.Add(R"(SparkLike <- SparkNot? SparkLikeWord
          ((SparkQuantifierWord Parens(List(Expression))) / (SparkValue ('ESCAPE' TarnText)?)))");
  grammar.Add("SparkIsDistinct <- 'IS' SparkNot? 'DISTINCT' 'FROM' SparkValue");
  grammar.Add("SparkIs <- 'IS' SparkNot? SparkTruth");
  grammar.Add(
      "SparkTest <- SparkBetween / SparkInQuery / SparkInList / SparkLike / SparkIsDistinct / "
      "SparkIs");
  grammar.Add("SparkPredicate <- SparkNot* SparkValue SparkTest?");
  grammar.Add("SparkAnd <- SparkPredicate ('AND' SparkPredicate)*");
  grammar.Replace<ParsedExpr>(
      "Expression <- SparkAnd ('OR' SparkAnd)*",
      [](const Syntax& expression) { return ParseWholeTerm(expression).expr; });
}

}  // namespace tarn::sql
