#include "sql/resolver/temporary_views.h"

#include "engine/duck/query/query.h"
#include "sql/resolver/views.h"

namespace tarn::sql {
namespace {

// This tag keeps the query as it was typed, since a parse tree does not always print back as SQL.
constexpr const char* kSqlTag = "tarn.sql";
constexpr const char* kDialectTag = "tarn.dialect";

void WithSchema(ClientContext& context,
                const std::function<void(dd::SchemaCatalogEntry&, dd::CatalogTransaction)>& use) {
  duck::InTransaction(context, [&] {
    dd::Catalog& temporary = context.client_data->temporary_objects->GetCatalog();
    const dd::CatalogTransaction transaction = temporary.GetCatalogTransaction(context);
    use(temporary.GetSchema(transaction, Identifier::DefaultSchema()), transaction);
  });
}

table::View ToView(dd::ViewCatalogEntry& entry) {
  table::View view;
  for (const auto& [key, value] : entry.tags) view.properties[key] = value;
  if (!entry.comment.IsNull()) view.properties[table::kCommentKey] = entry.comment.ToString();
  const auto sql = view.properties.extract(kSqlTag);
  view.query.sql = sql ? sql.mapped() : entry.GetQuery().ToString();
  // Rows that a program registers as a view are in no dialect.
  const auto dialect = view.properties.extract(kDialectTag);
  view.query.dialect = dialect ? dialect.mapped() : "";
  const auto columns = entry.GetColumnInfo();
  for (size_t i = 0; columns && i < columns->names.size(); ++i) {
    const Identifier& name = i < entry.aliases.size() ? entry.aliases[i] : columns->names[i];
    view.query.column_names.push_back(columns->names[i].GetIdentifierName());
    view.columns.push_back(ViewColumn(name.GetIdentifierName(), columns->types[i]));
    if (const Value comment = entry.GetColumnComment(i); !comment.IsNull())
      view.columns.back().comment = comment.ToString();
  }
  return view;
}

void Create(ClientContext& context, dd::unique_ptr<dd::CreateViewInfo> info, QueryNodePtr query) {
  info->temporary = true;
  info->on_conflict = dd::OnCreateConflict::REPLACE_ON_CONFLICT;
  info->query = duck::Statement(std::move(query));
  auto create = dd::make_uniq<dd::CreateStatement>();
  create->info = std::move(info);
  duck::Run(context, std::move(create));
}

}  // namespace

dd::QualifiedName TemporaryViewName(const std::string& name) {
  return {Identifier(TEMP_CATALOG), Identifier::DefaultSchema(), Identifier(name)};
}

bool HasTemporaryView(ClientContext& context, const std::string& name) {
  bool found = false;
  WithSchema(context, [&](dd::SchemaCatalogEntry& schema, dd::CatalogTransaction transaction) {
    const auto entry = schema.GetEntry(transaction, dd::CatalogType::VIEW_ENTRY, Identifier(name));
    found = entry && !entry->internal;
  });
  return found;
}

std::vector<std::string> ListTemporaryViews(ClientContext& context) {
  std::vector<std::string> names;
  WithSchema(context, [&](dd::SchemaCatalogEntry& schema, dd::CatalogTransaction) {
    schema.Scan(context, dd::CatalogType::VIEW_ENTRY, [&](dd::CatalogEntry& entry) {
      if (!entry.internal) names.push_back(entry.name.GetIdentifierName());
    });
  });
  std::ranges::sort(names);
  return names;
}

table::View LoadTemporaryView(ClientContext& context, const std::string& name) {
  table::View view;
  WithSchema(context, [&](dd::SchemaCatalogEntry& schema, dd::CatalogTransaction transaction) {
    view = ToView(schema.GetEntry(transaction, dd::CatalogType::VIEW_ENTRY, Identifier(name))
                      ->Cast<dd::ViewCatalogEntry>());
  });
  return view;
}

void SaveTemporaryView(ClientContext& context, const std::string& name, const table::View& view) {
  auto info = dd::make_uniq<dd::CreateViewInfo>(TemporaryViewName(name));
  info->sql = info->tags[kSqlTag] = view.query.sql;
  info->tags[kDialectTag] = view.query.dialect;
  for (const auto& [key, value] : view.properties) {
    if (key == table::kCommentKey) {
      info->comment = Value(value);
    } else {
      info->tags[key] = value;
    }
  }
  const bool renames = table::Names(view.columns) != view.query.column_names;
  for (size_t i = 0; i < view.columns.size(); ++i) {
    const table::Field& column = view.columns[i];
    if (renames) info->aliases.emplace_back(column.name);
    if (!column.comment.empty())
      info->column_comments_map[Identifier(view.query.column_names[i])] = Value(column.comment);
  }
  Create(context, std::move(info), ParseViewQuery(context, view.query));
}

void SaveTemporaryView(ClientContext& context, const std::string& name, QueryNodePtr query) {
  Create(context, dd::make_uniq<dd::CreateViewInfo>(TemporaryViewName(name)), std::move(query));
}

void DropTemporaryView(ClientContext& context, const std::string& name) {
  auto drop = dd::make_uniq<dd::DropStatement>();
  drop->info->type = dd::CatalogType::VIEW_ENTRY;
  drop->info->SetQualifiedName(TemporaryViewName(name));
  duck::Run(context, std::move(drop));
}

}  // namespace tarn::sql
