#include "sql/postgres/lookups.h"

#include "base/sql_tokens.h"
#include "base/text.h"
#include "engine/duck/types/types.h"
#include "sql/postgres/contents.h"
#include "sql/postgres/relations.h"
#include "sql/postgres/settings.h"
#include "sql/resolver/scope.h"

namespace tarn::postgres {
namespace {

// One of the lookup tables that lookups.h lists.
using Table = std::map<std::string, std::string>;

// Normalizes a name for lookup: no quotes, spaces or pg_catalog prefix, and in lower case.
std::string ToKey(std::string_view name) {
  std::string key;
  for (const SqlToken& token : TokenizeSql(name)) key += Lower(token.Name());
  return key.starts_with("pg_catalog.") ? key.substr(key.find('.') + 1) : key;
}

// Builds a lookup table that finds each object by its OID and by any of its names. The result of a
// lookup is the object's first name if `gives_names` is set, and otherwise its OID.
class ObjectLookup {
 public:
  explicit ObjectLookup(bool gives_names) : gives_names_(gives_names) {}

  void Add(pgwire::Oid oid, std::vector<std::string> names) {
    const std::string value = gives_names_ ? names[0] : std::to_string(oid);
    names.push_back(std::to_string(oid));
    for (const std::string& name : names) table.emplace(ToKey(name), value);
  }

  Table table;

 private:
  bool gives_names_;
};

bool IsVisible(ObjectDirectory& directory, const ObjectDirectory::Relation& relation) {
  return relation.ns->name == sql::Scope::Of(directory.context()).home().ns;
}

Table BuildObjectLookup(ObjectDirectory& directory, const std::string& kind, bool gives_names) {
  ObjectLookup objects(gives_names);
  if (kind == "type") {
    for (const pgwire::PgType& type : pgwire::PgTypes()) {
      objects.Add(type.oid, {type.sql_name, type.name});
      objects.Add(type.array_oid, {Format("{}[]", type.sql_name), Format("{}[]", type.name),
                                   Format("_{}", type.name)});
    }
  } else if (kind == "namespace") {
    objects.Add(ObjectDirectory::kPgCatalogOid, {"pg_catalog"});
    for (const ObjectDirectory::Namespace& ns : directory.namespaces())
      objects.Add(ns.oid, {duck::SqlName(ns.name)});
  } else if (kind == "role") {
    for (const std::string& role : directory.Roles())
      objects.Add(ObjectDirectory::RoleOid(role), {role});
  } else {
    for (const auto& [name, oid] : SystemRelations()) objects.Add(oid, {name});
    for (const ObjectDirectory::Relation& relation : directory.relations()) {
      const std::string whole =
          duck::SqlName(relation.ns->name) + "." + duck::SqlName(relation.name);
      objects.Add(relation.oid,
                  {IsVisible(directory, relation) ? duck::SqlName(relation.name) : whole, whole});
    }
  }
  return std::move(objects.table);
}

// A primary key is defined as an index at position 0, and as a constraint at position -1.
Table Definitions(ObjectDirectory& directory) {
  Table table;
  for (const ObjectDirectory::Relation& relation : directory.relations()) {
    if (relation.view_sql) table[Format("{}.0", relation.oid)] = *relation.view_sql;
    if (relation.key.empty()) continue;
    std::vector<std::string> names;
    for (const int position : relation.key) {
      names.push_back(duck::SqlName(relation.columns[position - 1].name));
      table[Format("{}.{}", relation.key_oid, names.size())] = names.back();
    }
    table[Format("{}.-1", relation.key_oid)] = Format("PRIMARY KEY ({})", Join(names, ", "));
    table[Format("{}.0", relation.key_oid)] = Format("({})", Join(names, ", "));
  }
  return table;
}

Table Build(ObjectDirectory& directory, const std::string& name) {
  Table table;
  if (name == "definition") return Definitions(directory);
  if (name == "comment") {
    for (PgCatalogRow& row : Descriptions(directory))
      table[row["objoid"].ToString() + "." + row["objsubid"].ToString()] =
          row["description"].ToString();
  } else if (name == "visible") {
    for (const ObjectDirectory::Relation& relation : directory.relations()) {
      table[std::to_string(relation.oid)] = table[std::to_string(relation.key_oid)] =
          IsVisible(directory, relation) ? "true" : "false";
    }
  } else if (name == "setting") {
    for (PgCatalogRow& row : SettingRows(directory))
      table[Lower(row["name"].ToString())] = row["setting"].ToString();
  } else {
    return BuildObjectLookup(directory, name.substr(0, name.find('_')), name.ends_with("_name"));
  }
  return table;
}

struct Lookup final : dd::FunctionData {
  explicit Lookup(std::shared_ptr<const Table> table) : table(std::move(table)) {}

  dd::unique_ptr<dd::FunctionData> Copy() const override { return dd::make_uniq<Lookup>(table); }
  bool Equals(const dd::FunctionData& other) const override {
    return *table == *other.Cast<Lookup>().table;
  }

  std::shared_ptr<const Table> table;
};

dd::unique_ptr<dd::FunctionData> Bind(dd::BindScalarFunctionInput& input) {
  ClientContext& context = input.GetClientContext();
  const dd::Expression& name = *input.GetArguments()[0];
  if (!name.IsFoldable()) Fail(sqlstate::kUnsupported, "tarn_pg is internal");
  return dd::make_uniq<Lookup>(std::make_shared<Table>(
      Build(ObjectDirectory::Of(context),
            dd::ExpressionExecutor::EvaluateScalar(context, name).ToString())));
}

void ExecuteLookup(DataChunk& input, dd::ExpressionState& state, Vector& result) {
  const Table& table =
      *state.expr.Cast<dd::BoundFunctionExpression>().BindInfo()->Cast<Lookup>().table;
  dd::UnaryExecutor::Execute<string_t, string_t>(
      input.data[1], result, [&](const string_t& key) -> dd::optional<string_t> {
        const auto found = table.find(ToKey(View(key)));
        if (found == table.end()) return dd::nullopt;
        return dd::StringVector::AddString(result, found->second);
      });
}

}  // namespace

void RegisterLookups(dd::ExtensionLoader& loader) {
  loader.RegisterFunction(dd::ScalarFunction("tarn_pg",
                                             {LogicalType::VARCHAR, LogicalType::VARCHAR},
                                             LogicalType::VARCHAR, ExecuteLookup, Bind));
}

}  // namespace tarn::postgres
