#include "sql/postgres/literals.h"

#include <duckdb/function/cast/default_casts.hpp>
#include <duckdb/parser/expression/type_expression.hpp>

#include "base/text.h"
#include "encoding/pgwire/values.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/data_types.h"
#include "sql/postgres/settings.h"

namespace tarn::postgres {
namespace {

constexpr const char* kNumericFunction = "tarn_pg_numeric";
constexpr const char* kColumnNumericFunction = "tarn_pg_column_numeric";

ParsedExpr ToConstant(const Datum& datum) {
  if (const auto* blob = std::get_if<Datum::Blob>(&datum.value))
    return duck::Constant(Value::BLOB_RAW(blob->bytes));
  if (const auto* number = std::get_if<Datum::Decimal>(&datum.value))
    return duck::Constant(duck::ToDecimal(number->text));
  return duck::Constant(datum.is_null() ? Value() : Value(std::get<std::string>(datum.value)));
}

// Binds the second argument as a DECIMAL constant of exactly its digits. If its value is null or
// not known yet, the result is the first argument, an ordinary cast of the same value.
BoundExpr BindNumeric(dd::FunctionBindExpressionInput& input) {
  const dd::Expression& given = *input.children[1];
  if (!given.IsFoldable()) return std::move(input.children[0]);
  const Value value = dd::ExpressionExecutor::EvaluateScalar(input.context, given);
  if (value.IsNull()) return std::move(input.children[0]);
  return dd::make_uniq<dd::BoundConstantExpression>(
      duck::ToDecimal(std::string(Trim(value.ToString()))));
}

BoundExpr BindColumnNumeric(dd::FunctionBindExpressionInput& input) {
  constexpr uint8_t kWidth = 38;
  // With this scale, the product of two values still has 14 digits before the point.
  constexpr uint8_t kInexactScale = 12;
  BoundExpr value = std::move(input.children[0]);
  const LogicalType type = value->GetReturnType();
  if (type.id() == LogicalTypeId::DECIMAL) return value;
  // Cast through text, to get a float's shortest digits and not its exact binary fraction.
  if (type.IsFloating())
    value = dd::BoundCastExpression::AddCastToType(input.context, std::move(value),
                                                   LogicalType::VARCHAR);
  return dd::BoundCastExpression::AddCastToType(
      input.context, std::move(value),
      LogicalType::DECIMAL(kWidth, type.IsIntegral() ? 0 : kInexactScale));
}

// PostgreSQL reads \x0102 as two bytes, and Tarn as three. This cast refuses such text, because
// guessing could make a view mean one thing to a client and another on the command line.
bool CastToBlob(Vector& source, Vector& result, idx_t count, dd::CastParameters& parameters) {
  dd::UnifiedVectorFormat values;
  source.ToUnifiedFormat(values);
  for (idx_t row = 0; row < count; ++row) {
    const idx_t i = values.sel->get_index(row);
    if (!values.validity.RowIsValid(i)) continue;
    const std::string_view text = View(dd::UnifiedVectorFormat::GetData<string_t>(values)[i]);
    if (text.size() > 4 && text.starts_with("\\x") && FromHex(text.substr(2))) {
      Fail(sqlstate::kBadCast,
           "'{0}' could mean two things as BINARY. For PostgreSQL's hexadecimal form, write "
           "'{0}'::bytea.",
           Excerpt(text));
    }
  }
  return dd::VectorOperations::DefaultTryCast(source, result, count, parameters.error_message);
}

dd::BoundCastInfo BindCastToBlob(dd::BindCastInput& input, const LogicalType& source,
                                 const LogicalType& target) {
  if (input.context && PgSettings::Of(*input.context) != nullptr)
    return dd::BoundCastInfo(CastToBlob);
  return dd::DefaultCasts::GetDefaultCastFunction(input, source, target);
}

ParsedExpr ParseCast(const sql::Syntax& syntax) {
  const auto parameter = syntax.Find("TarnPgParameter");
  auto cast = dd::make_uniq<dd::CastExpression>(
      syntax.Get("TarnType").Inner<LogicalType>(),
      (parameter ? *parameter : syntax.Get("TarnPgConstant")).Inner<ParsedExpr>());
  cast->SetQueryLocation(syntax.location());
  std::string type = Lower(cast->TargetType().ToString());
  std::erase(type, '"');
  const std::optional<std::string> text = TextOf(cast->Child());
  const bool is_array = type.ends_with("[]") && text && text->starts_with('{');
  if (is_array) type.resize(type.size() - 2);
  const bool is_numeric = type == "numeric" || type == "decimal";
  if (is_numeric && !is_array) {
    ParsedExpr value = cast->Child().Copy();
    return duck::Call(kNumericFunction,
                      duck::ListOf(ParsedExpr(std::move(cast)), std::move(value)));
  }
  const DataType own{is_numeric        ? DataType::kDecimal
                     : type == "bytea" ? DataType::kBlob
                                       : DataType::kUnknown};
  if (!is_array && !(text && own.id == DataType::kBlob)) return cast;
  cast->ChildMutable() = duck::At(syntax.location(), [&] {
    return is_array ? ArrayLiteral(*text, own) : ToConstant(pgwire::ReadText(*text, own));
  });
  return is_numeric ? std::move(cast->ChildMutable()) : ParsedExpr(std::move(cast));
}

ParsedExpr ParseUser(const sql::Syntax& syntax) {
  ParsedExpr user =
      duck::Call("tarn_pg", duck::ListOf(duck::Constant(Value("setting")),
                                         duck::Constant(Value("session_authorization"))));
  return duck::Named(std::move(user),
                     syntax.Has("TarnPgSessionUser") ? "session_user" : "current_user");
}

}  // namespace

void AddLiterals(sql::Grammar& grammar) {
  grammar.Add("TarnPgConstant <- LiteralExpression");
  grammar.Add("TarnPgParameter <- Parameter");
  grammar.Add("TarnPgSessionUser <- 'SESSION_USER'");
  grammar.AddChoice<ParsedExpr>(
      "SingleExpression",
      R"(TarnPgCast <- ((TarnPgConstant / TarnPgParameter) '::' TarnType) /
          ('CAST' '(' (TarnPgConstant / TarnPgParameter) 'AS' TarnType ')'))",
      ParseCast);
  grammar.AddChoice<ParsedExpr>("SingleExpression",
                                "TarnPgUser <- ('CURRENT_USER' / TarnPgSessionUser) ('(' ')')?",
                                ParseUser);
}

void RegisterLiterals(dd::ExtensionLoader& loader) {
  dd::ScalarFunction numeric(kNumericFunction, {LogicalType::ANY, LogicalType::ANY},
                             LogicalType::ANY, nullptr);
  numeric.SetBindExpressionCallback(BindNumeric);
  numeric.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  loader.RegisterFunction(std::move(numeric));

  dd::ScalarFunction of_column(kColumnNumericFunction, {LogicalType::ANY}, LogicalType::ANY,
                               nullptr);
  of_column.SetBindExpressionCallback(BindColumnNumeric);
  of_column.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  loader.RegisterFunction(std::move(of_column));

  loader.RegisterCastFunction(LogicalType::VARCHAR, LogicalType::BLOB, BindCastToBlob);
}

ParsedExpr FittedNumeric(dd::CastExpression& cast) {
  const dd::TypeExpression& type = cast.TargetType();
  if (cast.IsTryCast() || !type.GetChildren().empty() ||
      (type.GetTypeName() != "numeric" && type.GetTypeName() != "decimal")) {
    return nullptr;
  }
  const dd::ExpressionClass given = cast.Child().GetExpressionClass();
  if (given == dd::ExpressionClass::CONSTANT || given == dd::ExpressionClass::PARAMETER)
    return duck::Call(kNumericFunction, duck::ListOf(cast.Copy(), cast.Child().Copy()));
  return duck::Call(kColumnNumericFunction, duck::ListOf(std::move(cast.ChildMutable())));
}

std::optional<std::string> TextOf(const dd::ParsedExpression& expr) {
  if (expr.GetExpressionClass() != dd::ExpressionClass::CONSTANT) return std::nullopt;
  const Value value = expr.Cast<dd::ConstantExpression>().GetLiteral().ToValue();
  return value.type() == LogicalType::VARCHAR ? std::optional(value.ToString()) : std::nullopt;
}

ParsedExpr ArrayLiteral(const std::string& text, const DataType& element) {
  const Datum array = pgwire::ReadText(text, {.id = DataType::kList, .children = {element}});
  duck::ParsedExprs items;
  for (const Datum& item : std::get<Datum::List>(array.value).items)
    items.push_back(ToConstant(item));
  return duck::Call("list_value", std::move(items));
}

}  // namespace tarn::postgres
