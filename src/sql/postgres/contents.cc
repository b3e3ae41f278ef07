#include "sql/postgres/contents.h"

#include "engine/session/tables.h"
#include "sql/postgres/relations.h"
#include "sql/postgres/settings.h"

namespace tarn::postgres {
namespace {

using Relation = Directory::Relation;

constexpr int64_t kBtree = 403;

Value Number(int64_t number) { return Value::BIGINT(number); }
Value Flag(bool flag) { return Value::BOOLEAN(flag); }

Value Numbers(const std::vector<int>& numbers) {
  return Value::LIST(LogicalType::INTEGER, {numbers.begin(), numbers.end()});
}

Value User(Directory& directory) {
  return Number(Directory::RoleOid(Settings::Of(directory.context())->user()));
}

// `make` gets each column with its position, and may give nothing.
Rows ForEachColumn(
    Directory& directory,
    const std::function<Row(const Relation&, const Directory::Attribute&, const Value&)>& make) {
  Rows rows;
  for (const Relation& relation : directory.relations()) {
    for (size_t i = 0; i < relation.columns.size(); ++i) {
      if (Row row = make(relation, relation.columns[i], Number(i + 1)); !row.empty())
        rows.push_back(std::move(row));
    }
  }
  return rows;
}

Rows ForEachRelation(Directory& directory, const std::function<Row(const Relation&)>& make) {
  Rows rows;
  for (const Relation& relation : directory.relations()) {
    if (Row row = make(relation); !row.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

Row Description(pgwire::Oid oid, const char* of, const Value& position, const Value& comment) {
  if (comment.IsNull()) return {};
  return {{"objoid", Number(oid)},
          {"classoid", Number(SystemRelations().at(of))},
          {"objsubid", position},
          {"description", comment}};
}

}  // namespace

Rows AccessMethods(Directory&) { return {{{"oid", Number(kBtree)}, {"amname", "btree"}}}; }

Rows TableSpaces(Directory& directory) {
  return {{{"oid", Number(1663)}, {"spcname", "pg_default"}, {"spcowner", User(directory)}}};
}

Rows Attributes(Directory& directory) {
  return ForEachColumn(directory,
                       [](const auto& relation, const auto& column, const Value& number) {
                         const pgwire::Oid type = pgwire::OidOf(column.type);
                         return Row{{"attrelid", Number(relation.oid)},
                                    {"attname", column.name},
                                    {"atttypid", Number(type)},
                                    {"attlen", Number(pgwire::SizeOf(type))},
                                    {"attnum", number},
                                    {"atttypmod", Number(pgwire::ModifierOf(column.type))},
                                    {"attnotnull", Flag(column.is_required)},
                                    {"atthasdef", Flag(!column.default_sql.IsNull())}};
                       });
}

Rows Defaults(Directory& directory) {
  return ForEachColumn(directory, [](const auto& relation, const auto& column,
                                     const Value& number) {
    if (column.default_sql.IsNull()) return Row();
    return Row{{"adrelid", Number(relation.oid)}, {"adnum", number}, {"adbin", column.default_sql}};
  });
}

Rows Classes(Directory& directory) {
  Rows rows;
  for (const Relation& relation : directory.relations()) {
    Row row{{"oid", Number(relation.oid)},
            {"relname", relation.name},
            {"relnamespace", Number(relation.ns->oid)},
            {"relowner", Number(Directory::RoleOid(relation.owner))},
            {"relkind", relation.view_sql ? "v" : "r"},
            {"relhasindex", Flag(!relation.key.empty())},
            {"relnatts", Number(relation.columns.size())}};
    rows.push_back(row);
    if (relation.key.empty()) continue;
    Row index{{"oid", Number(relation.key_oid)},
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

Rows Constraints(Directory& directory) {
  return ForEachRelation(directory, [](const Relation& relation) {
    if (relation.key.empty()) return Row();
    return Row{{"oid", Number(relation.key_oid)},          {"conname", relation.KeyName()},
               {"connamespace", Number(relation.ns->oid)}, {"conrelid", Number(relation.oid)},
               {"conindid", Number(relation.key_oid)},     {"conkey", Numbers(relation.key)}};
  });
}

Rows Indexes(Directory& directory) {
  return ForEachRelation(directory, [](const Relation& relation) {
    if (relation.key.empty()) return Row();
    return Row{{"indexrelid", Number(relation.key_oid)},
               {"indrelid", Number(relation.oid)},
               {"indnatts", Number(relation.key.size())},
               {"indnkeyatts", Number(relation.key.size())},
               {"indkey", Numbers(relation.key)},
               {"indoption", Numbers(std::vector<int>(relation.key.size()))}};
  });
}

Rows Tables(Directory& directory) {
  return ForEachRelation(directory, [](const Relation& relation) {
    if (relation.view_sql) return Row();
    return Row{{"schemaname", relation.ns->name},
               {"tablename", relation.name},
               {"tableowner", relation.owner},
               {"hasindexes", Flag(!relation.key.empty())}};
  });
}

Rows Views(Directory& directory) {
  return ForEachRelation(directory, [](const Relation& relation) {
    if (!relation.view_sql) return Row();
    return Row{{"schemaname", relation.ns->name},
               {"viewname", relation.name},
               {"viewowner", relation.owner},
               {"definition", *relation.view_sql}};
  });
}

Rows Descriptions(Directory& directory) {
  Rows rows =
      ForEachColumn(directory, [](const auto& relation, const auto& column, const Value& number) {
        return Description(relation.oid, "pg_class", number, column.comment);
      });
  for (const Relation& relation : directory.relations())
    rows.push_back(Description(relation.oid, "pg_class", Number(0), relation.comment));
  for (const Directory::Space& ns : directory.spaces())
    rows.push_back(Description(ns.oid, "pg_namespace", Number(0), ns.comment));
  std::erase(rows, Row());
  return rows;
}

Rows Databases(Directory& directory) {
  Rows rows;
  for (const auto& catalog : engine::TablesOf(directory.context()).catalogs()) {
    rows.push_back({{"oid", Number(pgwire::kVariantOid + 2 + rows.size())},
                    {"datname", catalog->name()},
                    {"datdba", User(directory)}});
  }
  return rows;
}

Rows Keywords(Directory&) {
  Rows rows;
  for (const dd::ParserKeyword& keyword : dd::Parser::KeywordList()) {
    rows.push_back({{"word", keyword.name},
                    {"catcode", keyword.category == "reserved" ? "R" : "U"},
                    {"catdesc", keyword.category}});
  }
  return rows;
}

Rows Namespaces(Directory& directory) {
  Rows rows = {{{"oid", Number(Directory::kSystemSpace)}, {"nspname", "pg_catalog"}}};
  for (const Directory::Space& ns : directory.spaces())
    rows.push_back({{"oid", Number(ns.oid)}, {"nspname", ns.name}});
  for (Row& row : rows) row["nspowner"] = User(directory);
  return rows;
}

Rows Roles(Directory& directory) {
  Rows rows;
  for (const std::string& role : directory.Roles())
    rows.push_back({{"oid", Number(Directory::RoleOid(role))}, {"rolname", role}});
  return rows;
}

Rows SettingRows(Directory& directory) {
  Rows rows;
  for (const std::string& name : Settings::Names())
    rows.push_back(
        {{"name", name}, {"setting", Settings::Of(directory.context())->Get(name).value()}});
  return rows;
}

Rows TypeRows(Directory& directory) {
  Rows rows;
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
  for (Row& row : rows) row["typowner"] = User(directory);
  return rows;
}

}  // namespace tarn::postgres
