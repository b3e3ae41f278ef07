#include "sql/resolver/views.h"

#include "sql/grammar.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "sql/resolver/scope.h"

namespace tarn::sql {
namespace {

constexpr const char* kFunction = "tarn_view";

struct StoredView final : dd::TableFunctionInfo {
  ResolvedView target;
  table::View view;
};

// Binds a view's query in the view's own scope. `parent` is null while the view is being defined.
dd::BoundStatement BindInScope(ClientContext& context, dd::Binder* parent,
                               const ResolvedView& target, const table::View::Query& query,
                               dd::QueryNode& node) {
  // A VIEW_BINDER sees none of the enclosing query's CTEs or columns.
  const auto binder = dd::Binder::CreateBinder(
      context, parent,
      parent != nullptr ? dd::BinderType::VIEW_BINDER : dd::BinderType::REGULAR_BINDER);
  binder->SetCanContainNulls(true);
  const spark::DialectScope dialect(context, DialectOf(query));
  if (target.is_temporary()) return binder->Bind(node);

  const Scope::InView scope(context, target.FullName(),
                            {.catalog = query.catalog,
                             .ns = query.ns,
                             .view_catalog = target.catalog,
                             .view_catalog_name = query.own_catalog},
                            parent == nullptr);
  // Otherwise DuckDB would find the session's macros, or a table in the session's namespace.
  binder->EntryRetriever().SetSearchPath({});
  binder->SetCatalogLookupCallback(
      [outer = binder->EntryRetriever().GetCallback()](dd::CatalogEntry& entry) {
        if (outer) outer(entry);
        if (!entry.temporary || entry.internal) return;
        Fail(sqlstate::kBadView, "A stored view cannot use {}, which is temporary",
             entry.name.GetIdentifierName());
      });
  return binder->Bind(node);
}

// Returns the position in the query's result of each column of the view. A SELECT * may give more
// columns than when the view was defined, or give them in another order.
std::vector<size_t> MatchColumns(const table::View& view, const std::vector<std::string>& names) {
  const std::vector<std::string>& recorded = view.query.column_names;
  // Another engine may have recorded a different name for a column that has no alias.
  const auto is_there = [&](const std::string& name) { return FindName(names, name).has_value(); };
  const bool by_name = !recorded.empty() && (view.query.dialect == table::kOwnDialect ||
                                             std::ranges::all_of(recorded, is_there));
  if (!by_name && names.size() != view.columns.size()) {
    Fail(sqlstate::kBadView,
         "It has {}, but its query now gives {}. ALTER VIEW ... AS defines it again.",
         Count(view.columns.size(), "column"), names.size());
  }
  std::vector<size_t> positions;
  for (size_t i = 0; i < view.columns.size(); ++i) {
    const auto position = by_name ? FindName(names, recorded[i]) : i;
    if (!position)
      Fail(sqlstate::kBadView,
           "Its query no longer gives '{}'. ALTER VIEW ... AS defines it again.", recorded[i]);
    positions.push_back(*position);
  }
  return positions;
}

std::vector<std::string> DistinctNames(dd::vector<Identifier> names) {
  dd::QueryResult::DeduplicateColumns(names);
  return dd::IdentifiersToStrings(names);
}

dd::unique_ptr<dd::LogicalOperator> BindView(ClientContext& context,
                                             dd::TableFunctionBindInput& input,
                                             dd::TableIndex index, dd::vector<Identifier>& names) {
  const auto stored = duck::InfoOf<StoredView>(input);
  const table::View& view = stored->view;
  dd::BoundStatement bound;
  std::vector<size_t> positions;
  bool& has_blamed_view = Scope::Of(context).has_blamed_view;
  has_blamed_view = false;
  try {
    bound = BindInScope(context, input.binder.get(), stored->target, view.query,
                        *ParseViewQuery(context, view.query));
    positions = MatchColumns(view, DistinctNames(bound.names));
  } catch (const std::exception& exception) {
    const Error error = duck::Translate(exception, view.query.sql);
    if (std::exchange(has_blamed_view, true)) throw error;
    Fail(error.sqlstate(), "View {} cannot be read. {}", stored->target.FullName(),
         error.message());
  }

  const auto bindings = bound.plan->GetColumnBindings();
  dd::vector<BoundExpr> outputs;
  for (size_t i = 0; i < positions.size(); ++i) {
    names.emplace_back(view.columns[i].name);
    outputs.push_back(dd::make_uniq<dd::BoundColumnRefExpression>(
        names.back(), bound.types[positions[i]], bindings[positions[i]]));
  }
  names = dd::BindContext::AliasColumnNames(input.ref.alias, names, input.ref.column_name_alias);
  auto projection = dd::make_uniq<dd::LogicalProjection>(index, std::move(outputs));
  projection->children.push_back(std::move(bound.plan));
  return projection;
}

}  // namespace

spark::Dialect DialectOf(const table::View::Query& query) {
  return EqualsFolded(query.dialect, spark::NameOf(spark::Dialect::kSpark)) ? spark::Dialect::kSpark
                                                                            : spark::Dialect::kTarn;
}

dd::unique_ptr<dd::SQLStatement> ParseStoredStatement(ClientContext& context,
                                                      const std::string& sql,
                                                      spark::Dialect dialect) {
  // A view must mean the same in every session, so the session's own grammar is not used.
  dd::Parser parser = spark::ParserWith(context, CompiledGrammarOf(context, dialect));
  parser.ParseQuery(sql);
  return parser.statements.size() == 1 ? std::move(parser.statements[0]) : nullptr;
}

QueryNodePtr ParseViewQuery(ClientContext& context, const table::View::Query& query) {
  const auto statement = ParseStoredStatement(context, query.sql, DialectOf(query));
  if (!statement || statement->type != dd::StatementType::SELECT_STATEMENT)
    Fail(sqlstate::kBadView, "Its text is not one query");
  return std::move(statement->Cast<dd::SelectStatement>().node);
}

table::Field ViewColumn(const std::string& name, const LogicalType& type) {
  try {
    table::Field column = duck::ToField(name, type);
    table::CheckSchema({{column}});
    return column;
  } catch (const Error&) {
    return {.name = name, .type = {table::TypeId::kString}};
  }
}

void DefineView(ClientContext& context, const ResolvedView& target, const dd::QueryNode& query,
                const std::string& sql, table::View& view) {
  const Home& home = Scope::Of(context).home();
  view.query = {.sql = sql,
                .dialect = spark::NameOf(spark::DialectOf(context)),
                .catalog = home.catalog,
                .ns = home.ns,
                .own_catalog = target.is_temporary() ? "" : target.catalog->name()};
  view.columns.clear();
  duck::InTransaction(context, [&] {
    const dd::BoundStatement bound =
        BindInScope(context, nullptr, target, view.query, *query.Copy());
    view.query.column_names = DistinctNames(bound.names);
    for (size_t i = 0; i < bound.types.size(); ++i)
      view.columns.push_back(ViewColumn(view.query.column_names[i], bound.types[i]));
  });
}

TableRefPtr ViewRef(ClientContext& context, const ResolvedView& target, const std::string& alias) {
  auto stored = dd::make_shared_ptr<StoredView>();
  stored->target = target;
  stored->view = target.Load(context);
  if (const std::string& dialect = stored->view.query.dialect;
      !IsAmong(dialect, {table::kOwnDialect, spark::NameOf(spark::Dialect::kSpark)})) {
    const std::string warning = Format(
        "View {} is written in the SQL of {}, and was read as Tarn's. Some functions and operators "
        "differ.",
        target.FullName(), Excerpt(dialect));
    duck::EnvironmentOf(context).Warn(warning);
  }
  return duck::FunctionRef(kFunction, std::move(stored), alias);
}

void RegisterViews(dd::ExtensionLoader& loader) {
  dd::TableFunction function(kFunction, {}, nullptr);
  function.bind_operator = BindView;
  loader.RegisterFunction(std::move(function));
}

}  // namespace tarn::sql
