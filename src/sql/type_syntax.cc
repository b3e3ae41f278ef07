#include "sql/type_syntax.h"

#include <duckdb/parser/peg/matcher.hpp>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "bridge/query.h"
#include "bridge/types.h"

namespace tarn::sql {
namespace {

// The tokenizer reads the end of ARRAY<ARRAY<INT>> as the operator >>, which no rule can take
// apart. This matches from < to where such a token closes it, and gives the text with the brackets
// spaced out, to be parsed again.
class FusedBrackets final : public dd::AtomicMatcher {
 public:
  FusedBrackets() : dd::AtomicMatcher(dd::MatcherType::OPERATOR) {}

  dd::MatcherResult MatchAtomic(dd::MatchState& state) const override {
    dd::TokenIterator tokens(state.token_iterator);
    if (!tokens.Current() || tokens.Current()->text != "<") return dd::MatcherResult::Failure();
    const idx_t offset = tokens.Current()->offset;
    std::string text;
    int64_t depth = 0;
    bool fused = false;
    do {
      const auto token = tokens.Current();
      if (!token || token->text.empty() || token->text == ";") return dd::MatcherResult::Failure();
      if (token->text.find_first_not_of('>') == std::string::npos) {
        for (size_t i = 0; i < token->text.size(); ++i, --depth) text += " >";
        fused |= token->text.size() > 1;
      } else {
        text += " " + token->text;
        if (token->text == "<") ++depth;
      }
      tokens.Advance();
    } while (depth > 0 && depth <= limits::kTypeDepth);
    if (depth != 0 || !fused) return dd::MatcherResult::Failure();
    state.token_iterator.SetPosition(tokens);
    state.UpdateMaxTokenIndex();
    return state.AllocateParseResult<dd::TokenParseResult>(text, offset, dd::optional_idx());
  }

  dd::SuggestionType AddSuggestionInternal(dd::MatchState&) const override {
    return dd::SuggestionType::MANDATORY;
  }
  std::string ToString() const override { return "<...>"; }
};

ParsedExpr TypeOf(const char* name, bridge::ParsedExprs children) {
  return dd::make_uniq<dd::TypeExpression>(Identifier(name), std::move(children));
}

ParsedExpr ParseAngleType(const Syntax& syntax) {
  const auto guard = syntax.transformer().StackCheck();
  bridge::ParsedExprs children;
  for (const Syntax& part : syntax.All("TarnNestedType"))
    children.push_back(part.Inner<ParsedExpr>());
  if (!children.empty()) {
    const char* name = children.size() == 1 ? "list" : "map";
    return TypeOf(name, std::move(children));
  }
  for (const Syntax& field : syntax.All("TarnStructField")) {
    children.push_back(
        bridge::Named(field.Get("TarnNestedType").Inner<ParsedExpr>(), field.Word()));
  }
  return TypeOf("struct", std::move(children));
}

ParsedExpr ParseFusedType(const Syntax& syntax) {
  const auto& brackets =
      syntax.result().Cast<dd::ListParseResult>().GetChild(1).Cast<dd::TokenParseResult>();
  const ParsedExpr cast = dd::Parser(syntax.transformer().options)
                              .ParseSingleExpression("NULL::" + syntax.Word() + brackets.text);
  if (cast->GetExpressionClass() != dd::ExpressionClass::CAST) {
    Fail(sqlstate::kSyntax, "This is not a type: {}{}", syntax.Word(), brackets.text);
  }
  return cast->Cast<dd::CastExpression>().TargetType().Copy();
}

// A bare DECIMAL has other digits in Spark than in DuckDB, and either would round some values.
void RefuseBareDecimal(const dd::ParsedExpression& expr, const std::string& column) {
  if (expr.GetExpressionClass() != dd::ExpressionClass::TYPE) return;
  const auto& type = expr.Cast<dd::TypeExpression>();
  const Identifier& name = type.GetTypeName();
  if (type.GetChildren().empty() && (name == "decimal" || name == "dec" || name == "numeric")) {
    Fail(sqlstate::kTypeMismatch, "Column '{}' needs a precision and a scale, as in DECIMAL(18, 2)",
         column);
  }
  for (const ParsedExpr& child : type.GetChildren()) RefuseBareDecimal(*child, column);
}

bool IsLiteral(const dd::ParsedExpression& expr) {
  if (expr.GetExpressionClass() == dd::ExpressionClass::CAST)
    return IsLiteral(expr.Cast<dd::CastExpression>().Child());
  return expr.GetExpressionClass() == dd::ExpressionClass::CONSTANT;
}

table::Field BindType(ClientContext& context, const std::string& name, LogicalType type) {
  RefuseBareDecimal(*dd::UnboundType::GetTypeExpression(type), name);
  bridge::InTransaction(context, [&] { dd::Binder::CreateBinder(context)->BindLogicalType(type); });
  return bridge::ToField(name, type);
}

}  // namespace

void AddTypeSyntax(Grammar& grammar) {
  grammar.Add("TarnType <- Type", "TarnNestedType <- NestedType",
              "TarnStructField <- ReservedIdentifier ':'? TarnNestedType",
              "TarnFusedBrackets <- '<'", "TarnNotNull <- 'NOT' 'NULL'",
              "TarnIsKey <- 'PRIMARY' 'KEY'", "TarnDefaultValue <- ColumnDefaultExpr",
              "TarnColumnDefault <- 'DEFAULT' TarnDefaultValue",
              "TarnColumn <- Identifier TarnType "
              "(TarnNotNull / TarnIsKey / TarnComment / TarnColumnDefault)*");
  grammar.changes.push_back(dd::GrammarChange::AddTerminalRuleOverride(
      "TarnFusedBrackets",
      [](const dd::PEGKeywordHelper&) { return dd::make_uniq<FusedBrackets>(); }));
  grammar.AddChoice<ParsedExpr>(
      "TypeVariations",
      "TarnAngleType <- ('ARRAY' '<' TarnNestedType '>') / ('MAP' '<' TarnNestedType ',' "
      "TarnNestedType '>') / ('STRUCT' '<' List(TarnStructField) '>')",
      ParseAngleType);
  grammar.AddChoice<ParsedExpr>(
      "TypeVariations", "TarnFusedType <- ReservedIdentifier TarnFusedBrackets", ParseFusedType);
}

void RegisterTypes(dd::ExtensionLoader& loader) {
  loader.RegisterType("timestamp_ntz", LogicalType::TIMESTAMP);
  loader.RegisterType("timestamp_ltz", LogicalType::TIMESTAMP_TZ);
  loader.RegisterType("byte", LogicalType::TINYINT);
}

ColumnSyntax ParseColumn(const Syntax& column) {
  const auto comment = column.Find("TarnComment");
  return {column.Word(),
          column.Get("TarnType").Inner<LogicalType>(),
          column.Has("TarnNotNull"),
          column.Has("TarnIsKey"),
          comment ? comment->Word() : "",
          ParseDefault(column)};
}

std::shared_ptr<const dd::ParsedExpression> ParseDefault(const Syntax& column) {
  const auto clause = column.Find("TarnColumnDefault");
  if (!clause) return nullptr;
  ParsedExpr value = clause->Get("TarnDefaultValue").Inner<ParsedExpr>();
  // Tables store the value, so now() would stay the time of this statement.
  if (!IsLiteral(*value))
    Fail(sqlstate::kUnsupported, "A DEFAULT is a constant, not {}", Excerpt(value->ToString()));
  return std::shared_ptr<const dd::ParsedExpression>(value.release());
}

table::Literal BindDefault(ClientContext& context, const dd::ParsedExpression* value,
                           const table::Field& field) {
  if (value == nullptr) return {};
  const Value typed = bridge::Evaluate(
      context, dd::make_uniq<dd::CastExpression>(bridge::ToDuck(field.type), value->Copy()));
  if (field.type.is_nested() && !typed.IsNull()) {
    Fail(sqlstate::kUnsupported, "Column '{}' is nested, so its only DEFAULT is NULL", field.name);
  }
  return bridge::ToLiteral(typed);
}

table::Field BindColumn(ClientContext& context, const ColumnSyntax& column) {
  table::Field field = BindType(context, column.name, column.type);
  field.required = column.not_null;
  field.comment = column.comment;
  field.write_default = BindDefault(context, column.default_value.get(), field);
  return field;
}

std::vector<table::Field> BindSchemaText(ClientContext& context, const std::string& text) {
  ParsedExpr cast;
  try {
    cast = dd::Parser(context).ParseSingleExpression("NULL::STRUCT(" + text + "\n)");
  } catch (const dd::ParserException&) {
    cast.reset();
  }
  if (!cast || cast->GetExpressionClass() != dd::ExpressionClass::CAST ||
      cast->Cast<dd::CastExpression>().Child().GetExpressionClass() !=
          dd::ExpressionClass::CONSTANT) {
    Fail(sqlstate::kSyntax,
         "The 'schema' must be names and types, as in 'id INT, day DATE', not '{}'", Excerpt(text));
  }
  const LogicalType type =
      LogicalType::UNBOUND(cast->Cast<dd::CastExpression>().TargetType().Copy());
  return BindType(context, "schema", type).type.children;
}

}  // namespace tarn::sql
