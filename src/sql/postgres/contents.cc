#include "sql/postgres/contents.h"

#include "engine/session/tables.h"
#include "sql/postgres/relations.h"
#include "sql/postgres/settings.h"

namespace tarn::postgres {
namespace {

using Relation = ObjectDirectory::Relation;

constexpr int64_t kBtree = 403;

Value Number(int64_t number) { return Value::BIGINT(number); }
Value Flag(bool flag) { return Value::BOOLEAN(flag); }

Value Numbers(const std::vector<int>& numbers) {
  return Value::LIST(LogicalType::INTEGER, {numbers.begin(), numbers.end()});
}

Value User(ObjectDirectory& directory) {
  return Number(ObjectDirectory::RoleOid(PgSettings::Of(directory.context())->user()));
}

// Calls `make` with each column and its position, from 1. An empty row is left out of the result.
PgCatalogRows ForEachColumn(
    ObjectDirectory& directory,
    const std::function<PgCatalogRow(const Relation&, const ObjectDirectory::Attribute&,
                                     const Value&)>& make) {
  PgCatalogRows rows;
  for (const Relation& relation : directory.relations()) {
    for (size_t i = 0; i < relation.columns.size(); ++i) {
      if (PgCatalogRow row = make(relation, relation.columns[i], Number(i + 1)); !row.empty())
        rows.push_back(std::move(row));
    }
  }
  return rows;
}

PgCatalogRows ForEachRelation(ObjectDirectory& directory,
                              const std::function<PgCatalogRow(const Relation&)>& make) {
  PgCatalogRows rows;
  for (const Relation& relation : directory.relations()) {
    if (PgCatalogRow row = make(relation); !row.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

PgCatalogRow Description(pgwire::Oid oid, const char* of, const Value& position,
                         const Value& comment) {
  if (comment.IsNull()) return {};
  return {{"objoid", Number(oid)},
          {"classoid", Number(SystemRelations().at(of))},
          {"objsubid", position},
          {"description", comment}};
}

}  // namespace

PgCatalogRows AccessMethods(ObjectDirectory&) {
  return {{{"oid", Number(kBtree)}, {"amname", "btree"}}};
}

PgCatalogRows Tablespaces(ObjectDirectory& directory) {
  return {{{"oid", Number(1663)}, {"spcname", "pg_default"}, {"spcowner", User(directory)}}};
}

PgCatalogRows Attributes(ObjectDirectory& directory) {
  return ForEachColumn(directory,
                       [](const auto& relation, const auto& column, const Value& number) {
                         const pgwire::Oid type = pgwire::OidOf(column.type);
                         return PgCatalogRow{{"attrelid", Number(relation.oid)},
                                             {"attname", column.name},
                                             {"atttypid", Number(type)},
                                             {"attlen", Number(pgwire::SizeOf(type))},
                                             {"attnum", number},
                                             {"atttypmod", Number(pgwire::ModifierOf(column.type))},
                                             {"attnotnull", Flag(column.is_required)},
                                             {"atthasdef", Flag(!column.default_sql.IsNull())}};
                       });
}

PgCatalogRows Defaults(ObjectDirectory& directory) {
  return ForEachColumn(
      directory, [](const auto& relation, const auto& column, const Value& number) {
        if (column.default_sql.IsNull()) return PgCatalogRow();
        return PgCatalogRow{
            {"adrelid", Number(relation.oid)}, {"adnum", number}, {"adbin", column.default_sql}};
      });
}

PgCatalogRows Classes(ObjectDirectory& directory) {
  PgCatalogRows rows;
  for (const Relation& relation : directory.relations()) {
    PgCatalogRow row{{"oid", Number(relation.oid)},
                     {"relname", relation.name},
                     {"relnamespace", Number(relation.ns->oid)},
                     {"relowner", Number(ObjectDirectory::RoleOid(relation.owner))},
                     {"relkind", relation.view_sql ? "v" : "r"},
                     {"relhasindex", Flag(!relation.key.empty())},
                     {"relnatts", Number(relation.columns.size())}};
    rows.push_back(row);
    if (relation.key.empty()) continue;
    PgCatalogRow index{{"oid", Number(relation.key_oid)},
                       {"relname", relation.KeyName()},
                       {"relkind", "i"},
                       {"relam", Number(kBtree)},
                       {"relhasindex", Flag(false)},
                       {"relnatts", Number(relation.key.size())}};
    index.merge(row);
    rows.push_back(std::move(index));
  }
  return rows;
}

PgCatalogRows Constraints(ObjectDirectory& directory) {
  return ForEachRelation(directory, [](const Relation& relation) {
    if (relation.key.empty()) return PgCatalogRow();
    return PgCatalogRow{
        {"oid", Number(relation.key_oid)},          {"conname", relation.KeyName()},
        {"connamespace", Number(relation.ns->oid)}, {"conrelid", Number(relation.oid)},
        {"conindid", Number(relation.key_oid)},     {"conkey", Numbers(relation.key)}};
  });
}

PgCatalogRows Indexes(ObjectDirectory& directory) {
  return ForEachRelation(directory, [](const Relation& relation) {
    if (relation.key.empty()) return PgCatalogRow();
    return PgCatalogRow{{"indexrelid", Number(relation.key_oid)},
                        {"indrelid", Number(relation.oid)},
                        {"indnatts", Number(relation.key.size())},
                        {"indnkeyatts", Number(relation.key.size())},
                        {"indkey", Numbers(relation.key)},
                        {"indoption", Numbers(std::vector<int>(relation.key.size()))}};
  });
}

PgCatalogRows Tables(ObjectDirectory& directory) {
  return ForEachRelation(directory, [](const Relation& relation) {
    if (relation.view_sql) return PgCatalogRow();
    return PgCatalogRow{{"schemaname", relation.ns->name},
                        {"tablename", relation.name},
                        {"tableowner", relation.owner},
                        {"hasindexes", Flag(!relation.key.empty())}};
  });
}

PgCatalogRows Views(ObjectDirectory& directory) {
  return ForEachRelation(directory, [](const Relation& relation) {
    if (!relation.view_sql) return PgCatalogRow();
    return PgCatalogRow{{"schemaname", relation.ns->name},
                        {"viewname", relation.name},
                        {"viewowner", relation.owner},
                        {"definition", *relation.view_sql}};
  });
}

PgCatalogRows Descriptions(ObjectDirectory& directory) {
  PgCatalogRows rows =
      ForEachColumn(directory, [](const auto& relation, const auto& column, const Value& number) {
        return Description(relation.oid, "pg_class", number, column.comment);
      });
  for (const Relation& relation : directory.relations())
    rows.push_back(Description(relation.oid, "pg_class", Number(0), relation.comment));
  for (const ObjectDirectory::Namespace& ns : directory.namespaces())
    rows.push_back(Description(ns.oid, "pg_namespace", Number(0), ns.comment));
  std::erase(rows, PgCatalogRow());
  return rows;
}

PgCatalogRows Databases(ObjectDirectory& directory) {
  PgCatalogRows rows;
  for (const auto& catalog : engine::TablesOf(directory.context()).catalogs()) {
    rows.push_back({{"oid", Number(pgwire::kVariantOid + 2 + rows.size())},
                    {"datname", catalog->name()},
                    {"datdba", User(directory)}});
  }
  return rows;
}

PgCatalogRows Keywords(ObjectDirectory&) {
  PgCatalogRows rows;
  for (const dd::ParserKeyword& keyword : dd::Parser::KeywordList()) {
    rows.push_back({{"word", keyword.name},
                    {"catcode", keyword.category == "reserved" ? "R" : "U"},
                    {"catdesc", keyword.category}});
  }
  return rows;
}

PgCatalogRows Namespaces(ObjectDirectory& directory) {
  PgCatalogRows rows = {
      {{"oid", Number(ObjectDirectory::kPgCatalogOid)}, {"nspname", "pg_catalog"}}};
  for (const ObjectDirectory::Namespace& ns : directory.namespaces())
    rows.push_back({{"oid", Number(ns.oid)}, {"nspname", ns.name}});
  for (PgCatalogRow& row : rows) row["nspowner"] = User(directory);
  return rows;
}

PgCatalogRows Roles(ObjectDirectory& directory) {
  PgCatalogRows rows;
  for (const std::string& role : directory.Roles())
    rows.push_back({{"oid", Number(ObjectDirectory::RoleOid(role))}, {"rolname", role}});
  return rows;
}

PgCatalogRows SettingRows(ObjectDirectory& directory) {
  PgCatalogRows rows;
  for (const std::string& name : PgSettings::Names())
    rows.push_back(
        {{"name", name}, {"setting", PgSettings::Of(directory.context())->Get(name).value()}});
  return rows;
}

PgCatalogRows TypeRows(ObjectDirectory& directory) {
  PgCatalogRows rows;
  for (const pgwire::PgType& type : pgwire::PgTypes()) {
    rows.push_back({{"oid", Number(type.oid)},
                    {"typname", type.name},
                    {"typlen", Number(type.size)},
                    {"typtype", type.category == 'E' ? "e" : "b"},
                    {"typcategory", std::string(1, type.category)},
                    {"typarray", Number(type.array_oid)},
                    {"typinput", Format("{}in", type.name)}});
    rows.push_back({{"oid", Number(type.array_oid)},
                    {"typname", Format("_{}", type.name)},
                    {"typelem", Number(type.oid)}});
  }
  for (PgCatalogRow& row : rows) row["typowner"] = User(directory);
  return rows;
}

}  // namespace tarn::postgres
