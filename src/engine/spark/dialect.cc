#include "engine/spark/dialect.h"

#include <duckdb/function/combine_types_rule.hpp>

#include "base/sql_tokens.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/function_table.h"

namespace tarn::spark {
namespace {

dd::ExtensionOption DialectOption(ClientContext& context) {
  dd::ExtensionOption option;
  context.db->config.TryGetExtensionOption(kDialectSetting, option);
  return option;
}

void SetDialect(ClientContext& context, Dialect dialect) {
  context.config.user_settings.SetUserSetting(DialectOption(context).setting_index.GetIndex(),
                                              NameOf(dialect));
}

// Gives an argument the type that Spark would see.
BoundExpr AsSparkValue(ClientContext& context, BoundExpr value) {
  const LogicalType type = value->GetReturnType();
  if (type.id() == LogicalTypeId::UNKNOWN) throw dd::ParameterNotResolvedException();
  const std::optional<LogicalType> seen = SparkTypeOf(type);
  if (!seen) {
    Fail(sqlstate::kUnsupported,
         "The Spark dialect does not compute with the type {}, which {} has", type.ToString(),
         Excerpt(value->GetName().GetIdentifierName()));
  }
  if (*seen == type) return value;
  return dd::BoundCastExpression::AddCastToType(context, std::move(value), *seen);
}

BoundExpr Dispatch(dd::FunctionBindExpressionInput& input) {
  const auto* name = dynamic_cast<const dd::BoundConstantExpression*>(input.children[0].get());
  const auto function = Functions().find(name != nullptr ? name->GetValue().ToString() : "");
  const size_t count = input.children.size() - 1;
  if (function == Functions().end() || !function->second.bind ||
      count < function->second.arity.min || count > function->second.arity.max)
    Fail(sqlstate::kUnsupported, "{} is internal, and cannot be called from SQL", kDispatcher);
  const dd::QueryLocation location = name->GetQueryLocation();
  Call call(input.context, function->first, {});
  // These pass a value on, so they can take the types that only Tarn has.
  const bool takes_any_type =
      IsAmong(call.name, {"assign", "sort_key", "with_sort_key", "without_sort_key", "any_input"});
  return duck::At(location, [&] {
    for (BoundExpr& argument : std::span(input.children).subspan(1)) {
      call.arguments.push_back(takes_any_type ? std::move(argument)
                                              : AsSparkValue(input.context, std::move(argument)));
    }
    BoundExpr bound = function->second.bind(call);
    // Only a literal is as narrow as its digits when it meets a decimal.
    return IsInteger(bound->GetReturnType()) && function->first != "literal"
               ? NotALiteral(std::move(bound))
               : std::move(bound);
  });
}

LogicalType WithoutLiteral(const LogicalType& type) {
  return type.id() == LogicalTypeId::INTEGER_LITERAL ? dd::IntegerLiteral::GetType(type) : type;
}

// Whether DuckDB's implicit cast gives Spark's value.
bool WidensAlike(ClientContext& context, const LogicalType& from, const LogicalType& to) {
  if (from == to || IsVoid(from)) return true;
  if (from.IsNested()) {
    return std::ranges::equal(PartsOf(from), PartsOf(to),
                              std::bind_front(WidensAlike, std::ref(context)));
  }
  if (to.id() == LogicalTypeId::TIMESTAMP_TZ && !IsString(from))
    return Zone::OfSession(context).is_utc();
  return !IsString(from) && !(IsDecimal(from) && IsFloating(to) && PrecisionOf(from) > 15);
}

// DuckDB's rule for types has no way to pass, so the rule declines one call to reach the default.
thread_local bool declines_next = false;

bool AreSparkTypes(const LogicalType& left, const LogicalType& right) {
  const auto is_sparks = [](const LogicalType& type) {
    return !IsVoid(type) && SparkTypeOf(WithoutLiteral(type)) == WithoutLiteral(type);
  };
  return !std::exchange(declines_next, false) && left != right && is_sparks(left) &&
         is_sparks(right);
}

// Finds the type of a column of UNION or VALUES, or of the comparison in USING or IN (SELECT ...).
bool CombineTypes(dd::LogicalTypeResolver& resolver, const LogicalType& left,
                  const LogicalType& right, LogicalType& result) {
  if (!resolver.context || DialectOf(*resolver.context) != Dialect::kSpark) {
    declines_next = true;
    return resolver.Operation(left, right, result);
  }
  const LogicalType a = WithoutLiteral(left);
  const LogicalType b = WithoutLiteral(right);
  const std::optional<LogicalType> wider = WiderType(a, b);
  // Spark widens an integer and a float to a float in VALUES, but to a double in UNION.
  const bool is_unsure = std::min(a.id(), b.id()) <= LogicalTypeId::BIGINT &&
                         std::max(a.id(), b.id()) == LogicalTypeId::FLOAT;
  if (!wider || is_unsure || !WidensAlike(*resolver.context, a, *wider) ||
      !WidensAlike(*resolver.context, b, *wider)) {
    Fail(sqlstate::kUnsupported,
         "The Spark dialect does not mix {} with {} in UNION, VALUES, USING or IN (SELECT ...). "
         "Cast one of them.",
         TypeName(a), TypeName(b));
  }
  result = *wider;
  return true;
}

// Spark assigns a struct's fields by position, and Tarn by name. They agree if the names do.
bool FieldsAgree(const LogicalType& from, const LogicalType& to) {
  if (from.id() != to.id() || !from.IsNested()) return true;
  const Types parts = PartsOf(from);
  if (!std::ranges::equal(parts, PartsOf(to), FieldsAgree)) return false;
  for (size_t i = 0; IsStruct(from) && i < parts.size(); ++i) {
    if (!IsAmong(FieldName(from, i), {FieldName(to, i), Format("col{}", i + 1)})) return false;
  }
  return true;
}

}  // namespace

const char* NameOf(Dialect dialect) { return dialect == Dialect::kSpark ? "spark" : "tarn"; }

Dialect ParseDialect(std::string_view name) {
  for (const Dialect dialect : {Dialect::kTarn, Dialect::kSpark}) {
    if (EqualsFolded(name, NameOf(dialect))) return dialect;
  }
  Fail(sqlstate::kBadParameter, "The dialect is 'tarn' or 'spark', not '{}'", Excerpt(name));
}

void Register(dd::ExtensionLoader& loader, Dialect default_dialect) {
  loader.GetDatabaseInstance().config.AddExtensionOption(
      kDialectSetting, "Whose SQL the session speaks: 'tarn' or 'spark'", LogicalType::VARCHAR,
      Value(NameOf(default_dialect)), [](ClientContext&, dd::SetScope, Value& value) {
        value = NameOf(ParseDialect(value.ToString()));
      });
  dd::ScalarFunction dispatcher(kDispatcher, {LogicalType::ANY}, LogicalType::SQLNULL, nullptr);
  dispatcher.GetSignature().AddArgs("arguments", LogicalType::ANY);
  dispatcher.SetNullHandling(dd::FunctionNullHandling::SPECIAL_HANDLING);
  dispatcher.SetBindExpressionCallback(Dispatch);
  loader.RegisterFunction(std::move(dispatcher));
  loader.RegisterCombineTypesRule({.matches = AreSparkTypes, .function = CombineTypes});
}

Dialect DialectOf(ClientContext& context) {
  Value name;
  return context.TryGetCurrentSetting(kDialectSetting, name) ? ParseDialect(name.ToString())
                                                             : Dialect::kTarn;
}

Dialect DefaultDialect(ClientContext& context) {
  return ParseDialect(DialectOption(context).default_value.ToString());
}

DialectScope::DialectScope(ClientContext& context, Dialect dialect)
    : context_(context), outer_(DialectOf(context)) {
  if (dialect != outer_) SetDialect(context, dialect);
}

DialectScope::~DialectScope() {
  if (DialectOf(context_) != outer_) SetDialect(context_, outer_);
}

dd::shared_ptr<dd::CompiledGrammar> GrammarOf(ClientContext& context, Dialect dialect) {
  return dialect == Dialect::kSpark ? duck::SessionState<SparkGrammar>(context).get()
                                    : context.config.cached_grammar;
}

dd::Parser ParserOf(ClientContext& context, Dialect dialect) {
  return ParserWith(context, GrammarOf(context, dialect));
}

dd::Parser ParserWith(ClientContext& context, dd::shared_ptr<dd::CompiledGrammar> grammar) {
  // A parser keeps the grammar that the session had when it was made.
  const auto restore = [&](dd::shared_ptr<dd::CompiledGrammar>* own) {
    context.config.cached_grammar = std::move(*own);
  };
  std::swap(context.config.cached_grammar, grammar);
  const std::unique_ptr<dd::shared_ptr<dd::CompiledGrammar>, decltype(restore)> guard(&grammar,
                                                                                      restore);
  return dd::Parser(context);
}

ParsedExpr ParseExpression(ClientContext& context, const std::string& sql) {
  try {
    duck::ParsedExprs list =
        ParserOf(context, Dialect::kSpark).ParseExpressionList("(" + sql + "\n)");
    if (list.size() != 1) Fail(sqlstate::kSyntax, "'{}' is not one expression", Excerpt(sql));
    list[0]->ClearAlias();
    return std::move(list[0]);
  } catch (const dd::Exception& exception) {
    throw duck::Translate(exception);
  }
}

LogicalType ParseType(ClientContext& context, const std::string& text) {
  for (const std::string& type : {text, "STRUCT<" + text + "\n>"}) {
    try {
      ParsedExpr cast = ParseExpression(context, "CAST(NULL AS " + type + "\n)");
      // The text is the user's, and must hold nothing but a type.
      if (DeferredName(*cast) != "cast" || cast->HasSubquery()) continue;
      auto& arguments = cast->Cast<dd::FunctionExpression>().GetArgumentsMutable();
      if (arguments[1].GetExpression().GetExpressionClass() != dd::ExpressionClass::CONSTANT)
        continue;
      const auto binder = dd::Binder::CreateBinder(context);
      return dd::ExpressionBinder(*binder, context).Bind(cast)->GetReturnType();
    } catch (const Error& error) {
      if (error.sqlstate() != sqlstate::kSyntax) throw;
    }
  }
  Fail(sqlstate::kUnsupported, "'{}' is not a type or a list of fields, such as 'a INT, b STRING'",
       Excerpt(text));
}

ParsedExpr Assign(ClientContext& context, ParsedExpr value, const LogicalType& type) {
  // A cast tells a statement that is being prepared what type its parameter has.
  const bool lacks_value = value->GetExpressionClass() == dd::ExpressionClass::PARAMETER &&
                           duck::EnvironmentOf(context).parameters.empty();
  if (DialectOf(context) != Dialect::kSpark || lacks_value)
    return dd::make_uniq<dd::CastExpression>(type, std::move(value));
  return Deferred("assign", std::move(value), duck::Constant(Value(type)));
}

BoundExpr Assign(ClientContext& context, BoundExpr value, const LogicalType& type) {
  const LogicalType from = value->GetReturnType();
  if (from == type) return value;
  if (DialectOf(context) != Dialect::kSpark || SparkTypeOf(type) != type || !SparkTypeOf(from))
    return dd::BoundCastExpression::AddCastToType(context, std::move(value), type);
  if (!FieldsAgree(from, type)) {
    Fail(sqlstate::kUnsupported,
         "The Spark dialect does not store {} as {}: the fields must have the same names and order",
         TypeName(from), TypeName(type));
  }
  return Cast(context, AsSparkValue(context, std::move(value)), type);
}

Error ExplainError(ClientContext& context, const std::exception& exception,
                   const std::string& sql) {
  Error error = duck::TranslateWithHints(context, exception, sql);
  const std::string name = duck::MissingName(exception);
  if (name.empty() || DialectOf(context) == Dialect::kSpark) return error;
  const auto function = Functions().find(Lower(name));
  const bool is_function = error.sqlstate() == sqlstate::kNoFunction &&
                           function != Functions().end() &&
                           function->second.kind != Function::kInternal;
  const bool is_string =
      error.sqlstate() == sqlstate::kNoColumn && sql.find(Enclose(name, '"')) != std::string::npos;
  if (!is_function && !is_string) return error;
  return {error.sqlstate(),
          Format("{}\n{}. To run Spark's SQL, SET dialect = 'spark'.", error.message(),
                 is_function ? Format("Spark has a function {}", function->first)
                             : "Double quotes make a name here, but a string in Spark")};
}

}  // namespace tarn::spark
