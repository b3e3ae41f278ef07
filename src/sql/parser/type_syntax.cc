#include "sql/parser/type_syntax.h"

#include <duckdb/parser/peg/matcher.hpp>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/convert.h"
#include "engine/duck/types/types.h"
#include "format/table/file_table.h"
#include "sql/parser/names.h"
#include "sql/parser/options.h"

namespace tarn::sql {
namespace {

// The tokenizer reads the end of ARRAY<ARRAY<INT>> as the operator >>, which no rule can split.
// This matcher takes the text from a < to its closing bracket, if that text contains such a token.
// It returns the text with spaces between the brackets, to be parsed again.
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

ParsedExpr TypeOf(const char* name, duck::ParsedExprs children) {
  return dd::make_uniq<dd::TypeExpression>(Identifier(name), std::move(children));
}

// DuckDB's types have no place for a struct field's NOT NULL, COMMENT and DEFAULT. A field with
// such clauses is parsed into this made-up type, whose arguments are the real type and then the
// clauses.
constexpr const char* kFieldWithClauses = "field with clauses";

ParsedExpr ParseFieldType(const Syntax& field) {
  ParsedExpr type = field.Get("TarnNestedType").Inner<ParsedExpr>();
  const auto comment = field.Find("TarnComment");
  const auto value = field.Find("TarnFieldDefault");
  if (!field.Has("TarnNotNull") && !comment && !value) return type;
  return TypeOf(kFieldWithClauses,
                duck::ListOf(std::move(type), duck::Constant(Value(field.Has("TarnNotNull"))),
                             duck::Constant(Value(comment ? comment->Word() : "")),
                             value ? value->Get("TarnLiteral").Inner<ParsedExpr>()
                                   : duck::Constant(Value())));
}

// Returns null unless `type` is a kFieldWithClauses.
const dd::TypeExpression* WithClauses(const dd::ParsedExpression& type) {
  const auto* named = dynamic_cast<const dd::TypeExpression*>(&type);
  return named != nullptr && named->GetTypeName() == kFieldWithClauses &&
                 named->GetChildren().size() == 4
             ? named
             : nullptr;
}

void StripClauses(ParsedExpr& type) {
  if (const auto* field = WithClauses(*type))
    type = duck::Named(field->GetChildren()[0]->Copy(), type->GetAlias().GetIdentifierName());
  dd::ParsedExpressionIterator::EnumerateChildren(*type, StripClauses);
}

void ApplyClauses(ClientContext& context, const dd::ParsedExpression& type, table::Field& field) {
  if (const auto* clauses = WithClauses(type)) {
    const auto& parts = clauses->GetChildren();
    field.required = duck::Evaluate(context, parts[1]->Copy()).GetValue<bool>();
    field.comment = duck::Evaluate(context, parts[2]->Copy()).ToString();
    field.write_default = BindDefault(context, parts[3].get(), field);
    return ApplyClauses(context, *parts[0], field);
  }
  const auto* named = dynamic_cast<const dd::TypeExpression*>(&type);
  const size_t count =
      named != nullptr ? std::min(named->GetChildren().size(), field.type.children.size()) : 0;
  for (size_t i = 0; i < count; ++i)
    ApplyClauses(context, *named->GetChildren()[i], field.type.children[i]);
}

ParsedExpr ParseAngleType(const Syntax& syntax) {
  const auto guard = syntax.transformer().StackCheck();
  duck::ParsedExprs children;
  for (const Syntax& part : syntax.All("TarnNestedType"))
    children.push_back(part.Inner<ParsedExpr>());
  if (!children.empty()) {
    const char* name = children.size() == 1 ? "list" : "map";
    return TypeOf(name, std::move(children));
  }
  for (const Syntax& field : syntax.All("TarnStructField")) {
    children.push_back(duck::Named(ParseFieldType(field), field.Word()));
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

// A bare DECIMAL has a different precision and scale in Spark than in DuckDB, and either default
// would round some values.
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

}  // namespace

void AddTypeSyntax(Grammar& grammar) {
  grammar.Add("TarnType <- Type");
  grammar.Add("TarnNestedType <- NestedType");
  grammar.Add(R"(TarnStructField <- ReservedIdentifier ':'? TarnNestedType
          (TarnNotNull / TarnComment / TarnFieldDefault)*)");
  grammar.Add("TarnFusedBrackets <- '<'");
  grammar.Add("TarnNotNull <- 'NOT' 'NULL'");
  grammar.Add("TarnDefaultValue <- ColumnDefaultExpr");
  // A field's DEFAULT must be a literal: an expression would take the closing > for a comparison.
  grammar.Add("TarnLiteral <- LiteralExpression");
  grammar.Add("TarnFieldDefault <- 'DEFAULT' TarnLiteral");
  grammar.Add("TarnColumnDefault <- 'DEFAULT' TarnDefaultValue");
  grammar.Add("TarnColumnFormat <- 'FORMAT' StringLiteral");
  grammar.Add("TarnColumnProperties <- 'PROPERTIES' '{' List(TarnProperty) '}'");
  grammar.Add(Format("TarnColumn <- Identifier TarnType {}", kColumnClauses));
  // The key options of Spark, Databricks, Flink and Hive are accepted, but Tarn never enforces a
  // key and does not keep its name.
  grammar.Add("TarnEnforced <- 'ENFORCED' / ('ENABLE' 'VALIDATE')");
  grammar.Add(R"(TarnKeyOptions <- (TarnEnforced / ('NOT' 'ENFORCED') / 'RELY' / 'NORELY' /
          ('NOT'? 'DEFERRABLE') / ('INITIALLY' ('DEFERRED' / 'IMMEDIATE')) /
          (('ENABLE' / 'DISABLE')? 'NOVALIDATE') / 'DISABLE')+)");
  grammar.Add("TarnIsKey <- ('CONSTRAINT' Identifier)? 'PRIMARY' 'KEY' TarnKeyOptions?");
  grammar.changes.push_back(dd::GrammarChange::AddTerminalRuleOverride(
      "TarnFusedBrackets",
      [](const dd::PEGKeywordHelper&) { return dd::make_uniq<FusedBrackets>(); }));
  grammar.AddChoice<ParsedExpr>(
      "TypeVariations",
      R"(TarnAngleType <- ('ARRAY' '<' TarnNestedType '>') / ('MAP' '<' TarnNestedType
          ',' TarnNestedType '>') / ('STRUCT' '<' List(TarnStructField) '>'))",
      ParseAngleType);
  grammar.AddChoice<ParsedExpr>(
      "TypeVariations", "TarnFusedType <- ReservedIdentifier TarnFusedBrackets", ParseFusedType);
}

void RegisterTypes(dd::ExtensionLoader& loader) {
  loader.RegisterType("timestamp_ntz", LogicalType::TIMESTAMP);
  loader.RegisterType("timestamp_ltz", LogicalType::TIMESTAMP_TZ);
  loader.RegisterType("byte", LogicalType::TINYINT);
}

void CheckKeyOptions(const Syntax& key) {
  const auto options = key.Find("TarnKeyOptions");
  if (const auto enforced = options ? options->Find("TarnEnforced") : std::nullopt) {
    enforced->Fail(sqlstate::kUnsupported,
                   "A primary key cannot be enforced: INSERT does not check that it is unique. "
                   "Write NOT ENFORCED.");
  }
}

ColumnSyntax ParseColumn(const Syntax& column) {
  for (const Syntax& key : column.All("TarnIsKey")) CheckKeyOptions(key);
  const auto comment = column.Find("TarnComment");
  table::Properties properties;
  if (const auto list = OnlyClause(column, "TarnColumnProperties", "PROPERTIES"))
    properties = ParsePairs(*list);
  if (const auto format = OnlyClause(column, "TarnColumnFormat", "FORMAT"))
    properties[table::ProvidedSchema::kFormatKey] = format->Word();
  return {.name = column.Word(),
          .type = column.Get("TarnType").Inner<LogicalType>(),
          .not_null = column.Has("TarnNotNull"),
          .is_key = column.Has("TarnIsKey"),
          .comment = comment ? comment->Word() : "",
          .default_value = ParseDefault(column),
          .location = column.location(),
          .properties = std::move(properties)};
}

std::shared_ptr<const dd::ParsedExpression> ParseDefault(const Syntax& column) {
  const auto clause = column.Find("TarnColumnDefault");
  if (!clause) return nullptr;
  ParsedExpr value = clause->Get("TarnDefaultValue").Inner<ParsedExpr>();
  // A table stores the default's value, so now() would always give the time of this statement.
  if (!IsLiteral(*value))
    clause->Fail(sqlstate::kUnsupported, "A DEFAULT is a constant, not {}",
                 Excerpt(value->ToString()));
  return std::shared_ptr<const dd::ParsedExpression>(value.release());
}

table::Literal BindDefault(ClientContext& context, const dd::ParsedExpression* value,
                           const table::Field& field) {
  if (value == nullptr) return {};
  const Value typed = duck::Evaluate(
      context, dd::make_uniq<dd::CastExpression>(duck::ToDuck(field.type), value->Copy()));
  if (field.type.id >= table::TypeId::kVariant && !typed.IsNull()) {
    Fail(sqlstate::kUnsupported, "Column '{}' is {}, so its only DEFAULT is NULL", field.name,
         field.type.is_nested() ? "nested" : "a VARIANT");
  }
  return duck::ToLiteral(typed);
}

table::Field BindType(ClientContext& context, const std::string& name, const LogicalType& unbound,
                      bool keeps_narrow) {
  const dd::ParsedExpression& written = *dd::UnboundType::GetTypeExpression(unbound);
  RefuseBareDecimal(written, name);
  ParsedExpr plain = written.Copy();
  StripClauses(plain);
  LogicalType type = LogicalType::UNBOUND(std::move(plain));
  duck::InTransaction(context, [&] { dd::Binder::CreateBinder(context)->BindLogicalType(type); });
  table::Field field = duck::ToField(name, type);
  if (keeps_narrow) duck::KeepNarrowIntegers(type, field.type);
  ApplyClauses(context, written, field);
  return field;
}

std::string TypeToSql(const table::Type& type) {
  if (!type.is_nested()) return dd::StringUtil::Upper(duck::TypeName(type));
  std::vector<std::string> parts;
  for (const table::Field& child : type.children) {
    parts.push_back(type.id == table::TypeId::kStruct ? ColumnToSql(child) : TypeToSql(child.type));
  }
  const char* collection = type.id == table::TypeId::kList ? "ARRAY" : "MAP";
  return Format("{}<{}>", type.id == table::TypeId::kStruct ? "STRUCT" : collection,
                Join(parts, ", "));
}

table::Field BindColumn(ClientContext& context, const ColumnSyntax& column) {
  return duck::At(column.location, [&] {
    if (!column.properties.empty())
      Fail(sqlstate::kUnsupported, "FORMAT and PROPERTIES are for the columns of plain files");
    table::Field field = BindType(context, column.name, column.type);
    field.required = column.not_null;
    field.comment = column.comment;
    field.write_default = BindDefault(context, column.default_value.get(), field);
    return field;
  });
}

std::string ColumnToSql(const table::Field& field) {
  std::string text = Quoted(field.name) + " " + TypeToSql(field.type);
  if (field.required) text += " NOT NULL";
  if (!table::IsNull(field.write_default) && !field.type.is_nested()) {
    const std::string value = duck::DefaultValue(field, &table::Field::write_default).ToString();
    const bool is_bare = field.type.id <= table::TypeId::kLong && !value.starts_with('-');
    text += " DEFAULT " + (is_bare ? value : QuotedText(value));
  }
  if (!field.comment.empty()) text += " COMMENT " + QuotedText(field.comment);
  return text;
}

std::string PrimaryKeyToSql(const table::Schema& schema) {
  std::vector<std::string> names;
  for (const int id : schema.key_ids) {
    const auto column = std::ranges::find(schema.fields, id, &table::Field::id);
    if (column == schema.fields.end()) return "";
    names.push_back(Quoted(column->name));
  }
  return Join(names, ", ");
}

}  // namespace tarn::sql
