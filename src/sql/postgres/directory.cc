#include "sql/postgres/directory.h"

#include <duckdb/parser/constraints/not_null_constraint.hpp>

#include "base/options.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/data_types.h"
#include "engine/scan/columns.h"
#include "engine/session/tables.h"
#include "sql/implicit_transaction.h"
#include "sql/postgres/settings.h"
#include "sql/resolver/scope.h"

namespace tarn::postgres {
namespace {

// The OID is above PostgreSQL's built-in OIDs, and positive for clients that read it as signed.
pgwire::Oid HashOid(const std::string& name) {
  constexpr pgwire::Oid kFirst = 20'000;
  return kFirst + dd::Hash(name.data(), name.size()) % 2'000'000'000;
}

catalog::Catalog& Current(ClientContext& context) {
  const std::string& name = sql::Scope::Of(context).home().catalog;
  catalog::Catalog* catalog = engine::TablesOf(context).FindCatalog(name);
  if (catalog == nullptr) Fail(sqlstate::kNoCatalog, "There is no catalog {}", name);
  return *catalog;
}

void ReadView(dd::ViewCatalogEntry& view, ObjectDirectory::Relation& relation) {
  relation.view_sql = view.sql;
  const auto columns = view.GetColumnInfo();
  for (size_t i = 0; i < columns->names.size(); ++i) {
    relation.columns.push_back({.name = columns->names[i].GetIdentifierName(),
                                .type = duck::ToDataType(columns->types[i]),
                                .comment = view.GetColumnComment(i)});
  }
}

Value DefaultOf(const dd::ColumnDefinition& column) {
  if (!column.HasDefaultValue()) return Value();
  const dd::ParsedExpression& value = column.DefaultValue();
  const bool is_cast = value.GetExpressionClass() == dd::ExpressionClass::CAST;
  return Value((is_cast ? value.Cast<dd::CastExpression>().Child() : value).ToString());
}

void ReadColumns(const dd::TableCatalogEntry& table, ObjectDirectory::Relation& relation) {
  for (const dd::ColumnDefinition& column : table.GetColumns().Logical()) {
    relation.columns.push_back({.name = column.Name().GetIdentifierName(),
                                .type = duck::ToDataType(column.Type()),
                                .comment = column.Comment(),
                                .default_sql = DefaultOf(column)});
  }
  for (const auto& constraint : table.GetConstraints())
    relation.columns[constraint->Cast<dd::NotNullConstraint>().index.index].is_required = true;
}

void ReadKey(const table::Table& table, ObjectDirectory::Relation& relation) {
  const std::vector<table::Field> fields = engine::VisibleColumns(table);
  for (const int id : table.schema().key_ids) {
    const auto field = std::ranges::find(fields, id, &table::Field::id);
    if (field == fields.end()) return relation.key.clear();  // The key column is nested.
    relation.key.push_back(field - fields.begin() + 1);
  }
}

}  // namespace

ObjectDirectory& ObjectDirectory::Of(ClientContext& context) {
  if (PgSettings::Of(context) == nullptr)
    Fail(sqlstate::kUnsupported, "This function is internal, and cannot be called from SQL");
  return duck::Install<ObjectDirectory>(context, context);
}

pgwire::Oid ObjectDirectory::RoleOid(const std::string& name) { return HashOid("role " + name); }

void ObjectDirectory::Clear() {
  taken_.clear();
  relations_.reset();
  namespaces_.reset();
}

pgwire::Oid ObjectDirectory::TakeOid(const std::string& name) {
  pgwire::Oid oid = HashOid(name);
  while (!taken_.insert(oid).second) ++oid;
  return oid;
}

const std::vector<ObjectDirectory::Namespace>& ObjectDirectory::namespaces() {
  if (namespaces_) return *namespaces_;
  catalog::Catalog& catalog = Current(context_);
  std::vector<Namespace> namespaces;
  for (const std::string& name : catalog.ListNamespaces()) {
    const auto comment = FindText(catalog.NamespaceProperties(name), table::kCommentKey);
    namespaces.push_back({TakeOid(name), name, comment ? Value(*comment) : Value()});
  }
  return namespaces_.emplace(std::move(namespaces));
}

const std::vector<ObjectDirectory::Relation>& ObjectDirectory::relations() {
  if (relations_) return *relations_;
  sql::CheckListingIsCurrent(context_);
  std::vector<Relation> relations;
  dd::Catalog& adapter = dd::Catalog::GetCatalog(context_, Identifier(Current(context_).name()));
  for (const Namespace& ns : namespaces()) {
    adapter.GetSchema(context_, Identifier(ns.name))
        .Scan(context_, dd::CatalogType::TABLE_ENTRY,
              [&](dd::CatalogEntry& entry) { Add(ns, entry, relations); });
  }
  return relations_.emplace(std::move(relations));
}

void ObjectDirectory::Add(const Namespace& ns, dd::CatalogEntry& entry,
                          std::vector<Relation>& relations) {
  const catalog::TableName name{ns.name, entry.name.GetIdentifierName()};
  const std::string path = name.ns + "\n" + name.name;
  Relation& relation = relations.emplace_back(
      Relation{.oid = TakeOid(path), .ns = &ns, .name = name.name, .comment = entry.comment});
  relation.key_oid = TakeOid(path + "\nkey");
  engine::Tables& tables = engine::TablesOf(context_);
  catalog::Catalog& catalog = Current(context_);
  if (entry.type == dd::CatalogType::VIEW_ENTRY) {
    ReadView(entry.Cast<dd::ViewCatalogEntry>(), relation);
    relation.owner =
        FindText(tables.LoadView(catalog, name)->properties, table::kOwnerKey).value_or("");
    return;
  }
  ReadColumns(entry.Cast<dd::TableCatalogEntry>(), relation);
  if (const auto files = catalog.LoadFileTable(name)) {
    relation.owner = files->owner;
  } else if (const table::TablePtr table = tables.Load(catalog, name)) {
    relation.owner = table->description().owner.value_or("");
    ReadKey(*table, relation);
  }
}

std::set<std::string> ObjectDirectory::Roles() {
  std::set<std::string> roles = {PgSettings::Of(context_)->user()};
  for (const Relation& relation : relations()) roles.insert(relation.owner);
  return roles;
}

}  // namespace tarn::postgres
