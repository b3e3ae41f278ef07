#include "engine/write/spark_sql.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/spark/dialect.h"
#include "engine/spark/function_table.h"
#include "format/table/schema/literal_text.h"

namespace tarn::engine {
namespace {

using dd::ExpressionClass;
using dd::ExpressionType;
using table::TypeId;

// Tarn and Spark convert between these kinds differently, so an operator's operands must all be of
// one kind.
enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kNumber,
  kText,
  kDate,
  kTimestamp,
  kTimestampTz,
  kOther
};

// An expression that has been printed as Spark SQL.
struct Term {
  std::string sql;
  Kind kind;
  std::optional<std::string> literal;  // Set if the expression is a string constant.
};

[[noreturn]] void Refuse(const std::string& part) {
  Fail(sqlstate::kUnsupported,
       "Tarn cannot be sure to evaluate {} as Spark does. To write a constraint in Spark's SQL, "
       "SET dialect = 'spark'.",
       Excerpt(part));
}

Kind KindOf(TypeId id) {
  // FLOAT is left out, because Spark compares it with a constant as a double.
  static const std::map<TypeId, Kind> kKinds = {{TypeId::kBoolean, Kind::kBoolean},
                                                {TypeId::kInt, Kind::kNumber},
                                                {TypeId::kLong, Kind::kNumber},
                                                {TypeId::kDouble, Kind::kNumber},
                                                {TypeId::kDecimal, Kind::kNumber},
                                                {TypeId::kString, Kind::kText},
                                                {TypeId::kDate, Kind::kDate},
                                                {TypeId::kTimestamp, Kind::kTimestamp},
                                                {TypeId::kTimestampTz, Kind::kTimestampTz}};
  return kKinds.contains(id) ? kKinds.at(id) : Kind::kOther;
}

bool Fits(const Term& term, Kind kind) {
  if (term.kind == Kind::kNull || (term.kind == kind && kind != Kind::kOther)) return true;
  if (!term.literal || kind < Kind::kDate || kind == Kind::kOther) return false;
  const TypeId id = kind == Kind::kDate        ? TypeId::kDate
                    : kind == Kind::kTimestamp ? TypeId::kTimestamp
                                               : TypeId::kTimestampTz;
  return table::ParseLiteral(*term.literal, {id}).has_value();
}

std::string JoinSql(std::span<const Term> terms, const std::string& separator) {
  std::vector<std::string> texts;
  for (const Term& term : terms) texts.push_back(term.sql);
  return Join(texts, separator);
}

// Prints an expression as Spark SQL, and refuses any part that is not known to be portable.
class Printer {
 public:
  explicit Printer(std::span<const table::Field> columns) : columns_(columns) {}

  Term Print(const dd::ParsedExpression& expr) const {
    if (expr.GetExpressionClass() == ExpressionClass::COLUMN_REF)
      return Column(expr.Cast<dd::ColumnRefExpression>());
    if (expr.GetExpressionClass() == ExpressionClass::CONSTANT)
      return Constant(expr.Cast<dd::ConstantExpression>());
    if (expr.GetExpressionClass() == ExpressionClass::CAST)
      return Cast(expr.Cast<dd::CastExpression>());
    std::vector<Term> terms;
    dd::ParsedExpressionIterator::EnumerateChildren(
        expr, [&](const dd::ParsedExpression& child) { terms.push_back(Print(child)); });
    const std::optional<Term> term =
        terms.empty() ? std::nullopt
        : expr.GetExpressionClass() == ExpressionClass::FUNCTION
            ? Function(
                  Lower(expr.Cast<dd::FunctionExpression>().FunctionName().GetIdentifierName()),
                  terms)
            : Condition(expr.GetExpressionType(), terms);
    if (!term) Refuse(expr.ToString());
    return *term;
  }

 private:
  Term Column(const dd::ColumnRefExpression& expr) const {
    std::vector<std::string> names;
    std::span<const table::Field> fields = columns_;
    TypeId type = TypeId::kStruct;
    for (const Identifier& name : expr.ColumnNames()) {
      if (type != TypeId::kStruct) Refuse(expr.ToString());
      const table::Field& field =
          fields[table::GetField(fields, name.GetIdentifierName(), "the table")];
      names.push_back("`" + dd::StringUtil::Replace(field.name, "`", "``") + "`");
      type = field.type.id;
      fields = field.type.children;
    }
    return {Join(names, "."), KindOf(type)};
  }

  static Term Constant(const dd::ConstantExpression& expr) {
    const dd::Literal& literal = expr.GetLiteral();
    if (literal.IsNull()) return {"NULL", Kind::kNull};
    if (literal.kind == dd::LiteralKind::BOOLEAN) return {expr.ToString(), Kind::kBoolean};
    if (literal.IsNumeric() && literal.text.find('_') == std::string::npos)
      return {literal.text, Kind::kNumber};
    if (literal.kind != dd::LiteralKind::STRING ||
        literal.text.find_first_of("'\\\"") != std::string::npos)
      Refuse(expr.ToString());
    return {"'" + literal.text + "'", Kind::kText, literal.text};
  }

  Term Cast(const dd::CastExpression& expr) const {
    const Term input = Print(expr.Child());
    const bool is_timestamp = input.kind == Kind::kTimestamp || input.kind == Kind::kTimestampTz;
    const bool to_date = EqualsFolded(expr.TargetType().ToString(), "date") ||
                         expr.TargetType().ToString() == "\"DATE\"";
    if (!to_date || expr.IsTryCast() || !(is_timestamp || Fits(input, Kind::kDate)))
      Refuse(expr.ToString());
    return {Format("CAST({} AS DATE)", input.sql), Kind::kDate};
  }

  static std::optional<Term> Function(const std::string& name, std::span<const Term> terms) {
    const auto all = [&](Kind kind) {
      return std::ranges::all_of(terms, [&](const Term& term) { return Fits(term, kind); });
    };
    if ((name == "+" || name == "-" || name == "*" || name == "%") && all(Kind::kNumber)) {
      return Term{
          Format("({}{})", terms.size() == 1 ? name + " " : "", JoinSql(terms, " " + name + " ")),
          Kind::kNumber};
    }
    const Kind kind = terms[0].kind;
    const bool has_date = kind >= Kind::kDate && kind != Kind::kOther;
    const bool is_known = (name == "abs" && kind == Kind::kNumber) ||
                          ((name == "length" || name == "char_length") && kind == Kind::kText) ||
                          ((name == "year" || name == "month" || name == "day") && has_date) ||
                          (name == "hour" && has_date && kind != Kind::kDate);
    if (!is_known || terms.size() != 1) return std::nullopt;
    return Term{Format("{}({})", name, terms[0].sql), Kind::kNumber};
  }

  static std::optional<Term> Condition(ExpressionType type, std::span<const Term> terms) {
    const auto condition = [](const std::string& sql) {
      return Term{"(" + sql + ")", Kind::kBoolean};
    };
    if (type == ExpressionType::OPERATOR_IS_NULL) return condition(terms[0].sql + " IS NULL");
    if (type == ExpressionType::OPERATOR_IS_NOT_NULL)
      return condition(terms[0].sql + " IS NOT NULL");
    const bool is_logic = type == ExpressionType::CONJUNCTION_AND ||
                          type == ExpressionType::CONJUNCTION_OR ||
                          type == ExpressionType::OPERATOR_NOT;
    const auto typed = std::ranges::find_if(
        terms, [](const Term& term) { return !term.literal && term.kind != Kind::kNull; });
    const Kind kind = is_logic ? Kind::kBoolean : typed != terms.end() ? typed->kind : Kind::kText;
    if (!std::ranges::all_of(terms, [&](const Term& term) { return Fits(term, kind); }))
      return std::nullopt;
    switch (type) {
      case ExpressionType::OPERATOR_NOT:
        return condition("NOT " + terms[0].sql);
      case ExpressionType::COMPARE_IN:
      case ExpressionType::COMPARE_NOT_IN:
        return condition(Format("{} {}IN ({})", terms[0].sql,
                                type == ExpressionType::COMPARE_IN ? "" : "NOT ",
                                JoinSql(terms.subspan(1), ", ")));
      case ExpressionType::COMPARE_BETWEEN:
        return condition(Format("{} BETWEEN {}", terms[0].sql, JoinSql(terms.subspan(1), " AND ")));
      case ExpressionType::OPERATOR_COALESCE:
        return Term{Format("coalesce({})", JoinSql(terms, ", ")), kind};
      default: {
        const std::string word = dd::ExpressionTypeToOperator(type);
        return word.empty() ? std::nullopt
                            : std::optional(condition(JoinSql(terms, " " + word + " ")));
      }
    }
  }

  std::span<const table::Field> columns_;
};

}  // namespace

std::string ToSparkCondition(const dd::ParsedExpression& expr,
                             std::span<const table::Field> columns) {
  const Term term = Printer(columns).Print(expr);
  if (term.kind != Kind::kBoolean)
    Fail(sqlstate::kTypeMismatch, "{} is not a condition", Excerpt(expr.ToString()));
  return term.sql;
}

ParsedExpr ParseSparkSql(ClientContext& context, const std::string& sql) {
  ParsedExpr expr = spark::ParseExpression(context, sql);
  bool is_of_row = !expr->HasSubquery() && !expr->HasParameter() && !spark::IsRandom(expr);
  spark::VisitParsed(expr, [&](const ParsedExpr& part) {
    const auto* call = dynamic_cast<const dd::FunctionExpression*>(part.get());
    return is_of_row &= call == nullptr || call->FunctionName() != "now";
  });
  if (!is_of_row) Fail(sqlstate::kUnsupported, "{} depends on more than its row", Excerpt(sql));
  return expr;
}

}  // namespace tarn::engine
