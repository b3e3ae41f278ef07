// Rewrites the tree of a query that uses PostgreSQL's own tables, functions and types.

#include <duckdb/parser/expression/type_expression.hpp>

#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/query/query.h"
#include "sql/parser/relation_syntax.h"
#include "sql/postgres/directory.h"
#include "sql/postgres/literals.h"
#include "sql/postgres/relations.h"
#include "sql/postgres/session.h"
#include "sql/postgres/settings.h"

namespace tarn::postgres {
namespace {

using dd::ExpressionClass;
using dd::ParsedExpressionIterator;

// PostgreSQL's functions, as SQL to expand in place of a call. $1, $2 and so on are the call's
// arguments, or NULL if the call has too few.
const std::map<std::string, std::string>& Functions() {
  static const std::map<std::string, std::string> kFunctions = {
      {"_pg_expandarray", "unnest(list_transform($1, lambda x, n: {'x': x, 'n': n}))"},
      {"array_lower", "CASE WHEN len($1) > 0 THEN 1 END"},
      {"array_upper", "nullif(len($1), 0)"},
      {"col_description", "tarn_pg('comment', concat($1, '.', $2))"},
      {"current_schemas",
       "CASE WHEN $1 THEN ['pg_catalog', current_schema()] ELSE [current_schema()] END"},
      {"format_type",
       R"(replace(tarn_pg('type_name', $1::TEXT), 'numeric',
            CASE WHEN $2::INT > 4
              THEN concat('numeric(', ($2::INT - 4) >> 16, ',', ($2::INT - 4) & 65535, ')')
              ELSE 'numeric' END))"},
      {"has_type_privilege", "true"},
      {"obj_description", "tarn_pg('comment', concat($1, '.0'))"},
      {"pg_encoding_to_char", "'UTF8'"},
      {"pg_get_constraintdef", "tarn_pg('definition', concat($1, '.-1'))"},
      {"pg_get_expr", "$1::TEXT"},
      {"pg_get_function_arguments", "NULL::TEXT"},
      {"pg_get_function_result", "NULL::TEXT"},
      {"pg_get_indexdef", "tarn_pg('definition', concat($1, '.', coalesce($2, 0)))"},
      {"pg_get_partkeydef", "NULL::TEXT"},
      {"pg_get_ruledef", "NULL::TEXT"},
      {"pg_get_serial_sequence", "NULL::TEXT"},
      {"pg_get_statisticsobjdef_columns", "NULL::TEXT"},
      {"pg_get_userbyid", "tarn_pg('role_name', $1::TEXT)"},
      {"pg_get_viewdef", "tarn_pg('definition', concat(tarn_pg('class', $1::TEXT), '.0'))"},
      {"pg_is_in_recovery", "false"},
      {"pg_partition_ancestors", "NULL::BIGINT"},
      {"pg_relation_is_publishable", "false"},
      {"pg_relation_size", "NULL::BIGINT"},
      {"pg_size_pretty", "format_bytes($1)"},
      {"pg_table_is_visible", "tarn_pg('visible', $1::TEXT)::BOOLEAN"},
      {"pg_table_size", "NULL::BIGINT"},
      {"pg_tablespace_location", "''"},
      {"pg_total_relation_size", "NULL::BIGINT"},
      {"quote_ident",
       R"(CASE WHEN regexp_full_match($1, '[a-z_][a-z0-9_]*') THEN $1
            ELSE '"' || replace($1, '"', '""') || '"' END)"},
      {"to_regclass", "tarn_pg('class', $1::TEXT)::BIGINT"},
      {"to_regtype", "tarn_pg('type', $1::TEXT)::BIGINT"},
      {"version", "'PostgreSQL ' || tarn_pg('setting', 'server_version')"}};
  return kFunctions;
}

// Returns the last part in lower case, if the name is unqualified or is in pg_catalog or
// information_schema. Otherwise returns an empty string.
std::string SystemName(std::span<const std::string> parts) {
  const bool is_system =
      parts.size() == 1 || (parts.size() == 2 && (EqualsFolded(parts[0], "pg_catalog") ||
                                                  EqualsFolded(parts[0], "information_schema")));
  return is_system ? Lower(parts.back()) : "";
}

std::string SystemName(const dd::QualifiedName& name) {
  return SystemName(sql::NameOf(name).parts);
}

// Rewrites one query in place, replacing PostgreSQL's tables, functions and types with Tarn's.
class Rewriter {
 public:
  explicit Rewriter(ClientContext& context)
      : context_(context), settings_(*PgSettings::Of(context)) {}

  void RewriteQuery(dd::QueryNode& query) {
    if (query.type == dd::QueryNodeType::SELECT_NODE) {
      for (ParsedExpr& item : query.Cast<dd::SelectNode>().select_list) columns_.insert(&item);
    }
    Query(query);
  }

 private:
  void Query(dd::QueryNode& query) {
    ParsedExpressionIterator::EnumerateQueryNodeChildren(
        query, [&](ParsedExpr& expr) { columns_.contains(&expr) ? Column(expr) : Rewrite(expr); },
        [](dd::TableRef& ref) { Relation(ref); });
  }

  static void Relation(dd::TableRef& ref) {
    if (ref.type != dd::TableReferenceType::TABLE_FUNCTION) return;
    ParsedExpr& function = ref.Cast<dd::TableFunctionRef>().function;
    if (function->GetExpressionClass() != ExpressionClass::FUNCTION) return;
    auto& called = function->Cast<dd::FunctionExpression>();
    const sql::RelationCall* call = sql::CallOf(ref);
    if (call != nullptr && (call->name.is_path || call->is_feed || call->has_clauses)) return;
    const std::string name =
        call != nullptr ? SystemName(call->name.parts) : SystemName(called.GetQualifiedName());
    if (!SystemRelations().contains(name)) return;
    if (ref.alias.empty()) ref.alias = Identifier(name);
    function = duck::Call(kRelationFunction, duck::ListOf(duck::Constant(Value(name))));
  }

  // Rewrites a result column. The column is named after its original text or function, and not
  // after the rewritten expression.
  void Column(ParsedExpr& expr) {
    const std::string written = expr->GetName().GetIdentifierName();
    const bool is_call = expr->GetExpressionClass() == ExpressionClass::FUNCTION;
    const bool is_star = expr->GetExpressionClass() == ExpressionClass::STAR;
    const Identifier name = is_call && !expr->Cast<dd::FunctionExpression>().IsOperator()
                                ? expr->Cast<dd::FunctionExpression>().FunctionName()
                                : Identifier(written);
    Rewrite(expr, true);
    if (!is_star && expr->GetName().GetIdentifierName() != written) expr->SetAlias(name);
  }

  // Finds the call in AT TIME ZONE current_setting('TimeZone'), or returns null. That call must not
  // be rewritten, because the engine needs its own name for the zone, not the client's.
  static const dd::ParsedExpression* SessionZoneIn(dd::ParsedExpression& expr) {
    const auto call_of = [](dd::ParsedExpression& any, const char* name) {
      auto* call = dynamic_cast<dd::FunctionExpression*>(&any);
      const bool is_it = call != nullptr && SystemName(call->GetQualifiedName()) == name;
      return is_it && !call->GetArguments().empty() ? call : nullptr;
    };
    dd::FunctionExpression* shift = call_of(expr, "timezone");
    if (shift == nullptr) return nullptr;
    dd::FunctionExpression* zone =
        call_of(*shift->GetArgumentsMutable()[0].GetExpressionMutable(), "current_setting");
    if (zone != nullptr) zone->SetQualifiedName(zone->FunctionName());
    return zone;
  }

  // `is_shown` says that `expr` is a result column or is cast to text. A regclass is a name there,
  // and a number elsewhere.
  void Rewrite(ParsedExpr& expr, bool is_shown = false) {
    bool shows_child = false;
    const dd::ParsedExpression* own_zone = SessionZoneIn(*expr);
    if (expr->GetExpressionClass() == ExpressionClass::SUBQUERY)
      Query(*expr->Cast<dd::SubqueryExpression>().Subquery()->node);
    if (expr->GetExpressionClass() == ExpressionClass::CAST) {
      auto& cast = expr->Cast<dd::CastExpression>();
      const std::string type = SystemName(cast.TargetType().GetQualifiedName());
      shows_child = type == "text" || type == "varchar";
    }
    ParsedExpressionIterator::EnumerateChildren(*expr, [&](ParsedExpr& child) {
      if (child.get() != own_zone) Rewrite(child, shows_child);
    });
    ParsedExpr ours = Replacement(*expr, is_shown);
    if (!ours) return;
    ours->SetAlias(expr->GetAlias());
    expr = std::move(ours);
  }

  // Returns null if `expr` can stay, perhaps after a change in place.
  ParsedExpr Replacement(dd::ParsedExpression& expr, bool is_shown) {
    switch (expr.GetExpressionClass()) {
      case ExpressionClass::FUNCTION:
        return Function(expr.Cast<dd::FunctionExpression>());
      case ExpressionClass::COLUMN_REF: {
        auto& parts = expr.Cast<dd::ColumnRefExpression>().ColumnNamesMutable();
        if (parts.size() == 3 && parts[0] == "pg_catalog") parts.erase(parts.begin());
        return nullptr;
      }
      case ExpressionClass::CAST:
        return Cast(expr.Cast<dd::CastExpression>(), is_shown);
      case ExpressionClass::TYPE:
        Type(expr.Cast<dd::TypeExpression>());
        return nullptr;
      case ExpressionClass::COLLATE: {
        auto& collate = expr.Cast<dd::CollateExpression>();
        return collate.Collation().starts_with("pg_catalog.") ? std::move(collate.ChildMutable())
                                                              : nullptr;
      }
      default:
        return nullptr;
    }
  }

  ParsedExpr Function(dd::FunctionExpression& call) {
    const std::string name = SystemName(call.GetQualifiedName());
    if (name.empty()) return nullptr;
    // DuckDB would not find its built-in functions under pg_catalog.
    if (EqualsFolded(call.GetQualifiedName().Schema().GetIdentifierName(), "pg_catalog"))
      call.SetQualifiedName(call.FunctionName());
    std::vector<const dd::ParsedExpression*> arguments;
    for (const dd::FunctionArgument& argument : call.GetArguments())
      arguments.push_back(&argument.GetExpression());
    if (const auto found = Functions().find(name); found != Functions().end())
      return Expand(found->second, arguments);
    // In the form OPERATOR(pg_catalog.=), an operator is parsed into a call that casts no argument.
    constexpr std::array kOperators = {"=",  "<>", "!=", "<",  "<=", ">",
                                       ">=", "~",  "!~", "~*", "!~*"};
    if (arguments.size() == 2 && std::ranges::count(kOperators, name) > 0)
      return Expand(Format("$1 {} $2", name), arguments);
    const auto text = arguments.empty() ? std::nullopt : TextOf(*arguments[0]);
    if (const auto value = text && name == "current_setting" ? settings_.Get(*text) : std::nullopt)
      return duck::Constant(Value(*value));
    // x = ANY('{a,b}') is parsed into a call of unnest.
    if (text && name == "unnest")
      call.GetArgumentsMutable()[0].GetExpressionMutable() = ArrayLiteral(*text);
    return nullptr;
  }

  ParsedExpr Cast(dd::CastExpression& cast, bool is_shown) {
    Type(cast.TargetTypeMutable());
    const std::string type = SystemName(cast.TargetType().GetQualifiedName());
    if (ParsedExpr fitted = FittedNumeric(cast)) return fitted;
    if (type == "regproc") return Expand("replace($1::TEXT, 'pg_catalog.', '')", {&cast.Child()});
    if (type != "regclass" && type != "regtype" && type != "regnamespace") return nullptr;
    return Expand(
        Format(R"(coalesce(tarn_pg('{0}{1}', $1::TEXT), try_cast($1::TEXT AS BIGINT)::TEXT,
                           error('There is no {0} ' || $1::TEXT)){2})",
               type.substr(3), is_shown ? "_name" : "", is_shown ? "" : "::BIGINT"),
        {&cast.Child()});
  }

  static void Type(dd::TypeExpression& type) {
    for (ParsedExpr& child : type.GetChildren()) {
      if (child->GetExpressionClass() == ExpressionClass::TYPE)
        Type(child->Cast<dd::TypeExpression>());
    }
    const std::string name = SystemName(type.GetQualifiedName());
    if (!name.empty())
      type.SetQualifiedName(name == "name"    ? "varchar"
                            : name == "jsonb" ? "json"
                                              : type.GetTypeName());
  }

  ParsedExpr Expand(const std::string& sql,
                    const std::vector<const dd::ParsedExpression*>& arguments) {
    ParsedExpr body = duck::Expr(context_, sql);
    const std::function<void(ParsedExpr&)> fill = [&](ParsedExpr& expr) {
      if (expr->GetExpressionClass() != ExpressionClass::PARAMETER)
        return ParsedExpressionIterator::EnumerateChildren(*expr, fill);
      const size_t position =
          std::stoul(expr->Cast<dd::ParameterExpression>().Identifier().GetIdentifierName());
      if (position <= arguments.size()) CountCopiedBytes(*arguments[position - 1]);
      expr =
          position <= arguments.size() ? arguments[position - 1]->Copy() : duck::Constant(Value());
    };
    fill(body);
    return body;
  }

  // Limits the rewritten query's size, which doubles with each nested call that uses an argument
  // twice.
  void CountCopiedBytes(const dd::ParsedExpression& copied) {
    copied_bytes_ += copied.ToString().size();
    if (copied_bytes_ > limits::kRewrittenBytes)
      Fail(sqlstate::kLimit, "The query nests too many calls of PostgreSQL's functions");
  }

  ClientContext& context_;
  const PgSettings& settings_;
  std::set<const ParsedExpr*> columns_;  // The columns of the query's result.
  size_t copied_bytes_ = 0;
};

// Converts the zone in the forms of SET that only DuckDB's grammar parses, such as a SET with a
// quoted name or with an expression for its value.
void AdaptTimeZone(ClientContext& context, dd::SQLStatement& statement) {
  if (statement.type == dd::StatementType::EXPLAIN_STATEMENT)
    return AdaptTimeZone(context, *statement.Cast<dd::ExplainStatement>().stmt);
  if (statement.type == dd::StatementType::PREPARE_STATEMENT)
    return AdaptTimeZone(context, *statement.Cast<dd::PrepareStatement>().statement);
  auto* set = dynamic_cast<dd::SetVariableStatement*>(&statement);
  if (set == nullptr || set->scope == dd::SetScope::VARIABLE || set->name != "TimeZone") return;
  const std::string value = duck::Evaluate(context, std::move(set->value)).ToString();
  set->value = duck::Constant(Value(PgSettings::Of(context)->ChooseTimeZone(value)));
}

}  // namespace

void Adapt(ClientContext& context, dd::SQLStatement& statement) {
  if (PgSettings::Of(context) == nullptr) return;
  ObjectDirectory::Of(context).Clear();
  if (statement.type != dd::StatementType::SELECT_STATEMENT)
    return AdaptTimeZone(context, statement);
  Rewriter(context).RewriteQuery(*statement.Cast<dd::SelectStatement>().node);
}

}  // namespace tarn::postgres
