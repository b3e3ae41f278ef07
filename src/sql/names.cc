#include "sql/names.h"

#include "base/error.h"
#include "base/text.h"
#include "bridge/environment.h"
#include "bridge/query.h"
#include "catalog/path_tables.h"
#include "lake/metadata_tables.h"
#include "lake/tables.h"
#include "storage/path.h"
#include "table/history.h"

namespace tarn::sql {
namespace {

using Parts = std::span<const std::string>;

constexpr const char* kFormatSetting = "default_table_format";

catalog::Catalog& CatalogOf(ClientContext& context) { return lake::TablesOf(context).catalog(); }

std::string CurrentNamespace(ClientContext& context) {
  return context.client_data->catalog_search_path->GetDefault().GetSchema().GetIdentifierName();
}

// A first part that names a catalog is that catalog; otherwise namespaces are absolute.
std::string SplitNamespace(ClientContext& context, Parts parts) {
  if (parts.empty()) return CurrentNamespace(context);
  if (EqualsFolded(parts.front(), CatalogOf(context).name())) parts = parts.subspan(1);
  for (const std::string& part : parts) {
    if (part.find('.') != std::string::npos) {
      Fail(sqlstate::kBadName, "One part of a namespace cannot hold a dot, as '{}' does", part);
    }
  }
  return Join(parts, ".");
}

// The path in 'path', iceberg.`path` or delta.`path`.
std::optional<std::string> PathOf(ClientContext& context, const Name& name) {
  if (name.is_path) return name.parts.front();
  const bool names_format = name.parts.size() == 2 && catalog::IsTableFormat(name.parts[0]);
  if (!names_format || CatalogOf(context).FindTable({name.parts[0], name.parts[1]})) {
    return std::nullopt;
  }
  const bool could_be_table = name.parts[1].find('/') == std::string::npos &&
                              CatalogOf(context).FindNamespace(name.parts[0]);
  return could_be_table ? std::nullopt : std::optional(name.parts[1]);
}

std::string FormatOf(const Name& path) { return path.is_path ? "" : Lower(path.parts[0]); }

bool IsTemporaryView(ClientContext& context, const Name& name) {
  if (name.parts.size() != 1) return false;
  bool found = false;
  const auto look = [&] {
    dd::Catalog& temporary = context.client_data->temporary_objects->GetCatalog();
    const dd::CatalogTransaction transaction = temporary.GetCatalogTransaction(context);
    found = temporary.GetSchema(transaction, Identifier::DefaultSchema())
                .GetEntry(transaction, dd::CatalogType::VIEW_ENTRY, Identifier(name.parts[0])) !=
            nullptr;
  };
  bridge::InTransaction(context, look);
  return found;
}

ResolvedTable FindTable(ClientContext& context, const Name& name) {
  if (const auto path = PathOf(context, name)) {
    const bool exists = lake::TablesOf(context).LoadPath(context, FormatOf(name), *path) != nullptr;
    return {
        .catalog = &CatalogOf(context), .exists = exists, .path = path, .format = FormatOf(name)};
  }
  if (IsTemporaryView(context, name)) {
    Fail(sqlstate::kWrongKind, "{} is a temporary view, not a table. DROP VIEW removes it.",
         name.parts[0]);
  }
  catalog::Catalog& catalog = CatalogOf(context);
  const catalog::TableName wanted{
      SplitNamespace(context, Parts(name.parts).first(name.parts.size() - 1)), name.parts.back()};
  const auto found = catalog.FindTable(wanted);
  return {&catalog, found.value_or(wanted), found.has_value()};
}

// The x of t.branch_x, if `prefix` is "branch_".
std::optional<std::string> RefOf(const Name& name, std::string_view prefix) {
  const std::string& last = name.parts.back();
  if (name.parts.size() < 2 || !Lower(last).starts_with(prefix)) return std::nullopt;
  return last.substr(prefix.size());
}

// t, if `name` is t.x and no table is itself called that.
std::optional<Name> OwnerOf(ClientContext& context, const Name& name) {
  if (name.parts.size() < 2 || PathOf(context, name)) return std::nullopt;
  Name owner{{name.parts.begin(), name.parts.end() - 1}};
  if (PathOf(context, owner)) return owner;
  if (FindTable(context, name).exists || IsTemporaryView(context, owner) ||
      !FindTable(context, owner).exists)
    return std::nullopt;
  return owner;
}

void CheckRef(const table::Table& table, const std::string& name, bool is_branch) {
  table::GetRef(table, name);
  if (table.refs().at(name).is_branch == is_branch) return;
  Fail(sqlstate::kWrongKind, "'{}' of {} is a {}", name, table.name(),
       is_branch ? "tag" : "branch");
}

table::TablePtr OnBranch(const table::Table& table, const std::string& branch) {
  if (branch != table::kMainBranch) CheckRef(table, branch, true);
  return table.OnBranch(branch);
}

// Nothing unless `node` is a branch, a tag or a metadata table of some table.
std::optional<ResolvedRelation> ResolvePart(ClientContext& context,
                                            const UnresolvedRelation& node) {
  const auto branch = RefOf(node.name, "branch_");
  const auto tag = RefOf(node.name, "tag_");
  const bool is_metadata = lake::IsMetadataTable(node.name.parts.back());
  const auto owner = branch || tag || is_metadata ? OwnerOf(context, node.name) : std::nullopt;
  if (!owner) return std::nullopt;
  ResolvedRelation relation = Resolve(context, UnresolvedRelation{*owner, node.relocations});
  if (!relation.table) return std::nullopt;
  relation.catalog_name.reset();
  if (branch) relation.table = OnBranch(*relation.table, *branch);
  if (tag) CheckRef(*relation.table, *tag, false);
  relation.tag = tag;
  if (is_metadata) relation.metadata_table = node.name.parts.back();
  return relation;
}

[[noreturn]] void FailNoTable(const ResolvedTable& table) {
  if (table.path) Fail(sqlstate::kNoTable, "There is no table at {}", table.FullName());
  const auto space = table.catalog->FindNamespace(table.name.space);
  if (!space) {
    Fail(sqlstate::kNoTable, "There is no table {}, nor a namespace '{}'.{}", table.FullName(),
         table.name.space, Suggest(table.catalog->ListNamespaces(), table.name.space));
  }
  Fail(sqlstate::kNoTable, "There is no table {}.{}", table.FullName(),
       Suggest(table.catalog->ListTables(*space), table.name.name));
}

}  // namespace

void AddNameSyntax(Grammar& grammar) {
  grammar.Add("TarnDefault <- 'DEFAULT'",
              "TarnName <- (TarnDefault / Identifier) ('.' ReservedIdentifier)*",
              "TarnPath <- StringLiteral", "TarnTarget <- TarnPath / TarnName");
}

Name ParseName(const Syntax& name) {
  std::vector<std::string> parts = name.Words();
  if (name.Has("TarnDefault")) parts.insert(parts.begin(), catalog::kDefaultNamespace);
  return {std::move(parts)};
}

Name ParseTarget(const Syntax& target) {
  const auto path = target.Find("TarnPath");
  if (!path) return ParseName(target.Get("TarnName"));
  if (path->Word().empty()) Fail(sqlstate::kBadName, "A path cannot be empty");
  return {{path->Word()}, true};
}

std::string DefaultAlias(const Name& name) {
  const std::string_view last = storage::FileName(name.parts.back());
  const std::string_view alias = name.is_path ? last.substr(0, last.find('.')) : last;
  return alias.empty() ? "files" : std::string(alias);
}

std::string ResolvedNamespace::Get() const {
  if (space.empty()) return space;
  if (auto found = catalog->FindNamespace(space)) return *found;
  Fail(sqlstate::kNoObject, "There is no namespace {}.{}", FullName(),
       Suggest(catalog->ListNamespaces(), space));
}

std::string ResolvedNamespace::FullName() const {
  return space.empty() ? catalog->name() : catalog->name() + "." + space;
}

table::TablePtr ResolvedTable::Load(ClientContext& context) const {
  lake::Tables& tables = lake::TablesOf(context);
  table::TablePtr table = path ? tables.LoadPath(context, format, *path) : tables.Load(name);
  if (!table) FailNoTable(*this);
  return branch ? OnBranch(*table, *branch) : table;
}

table::TablePtr ResolvedTable::Stage(ClientContext& context, table::Definition definition) const {
  if (definition.format.empty()) definition.format = format;
  if (exists) return Load(context)->StageReplacement(definition);
  if (Value preferred;
      definition.format.empty() && context.TryGetCurrentSetting(kFormatSetting, preferred)) {
    definition.format = Lower(preferred.ToString());
  }
  return path ? catalog::StagePathTable(bridge::EnvironmentOf(context).io, *path, definition)
              : catalog->StageTable(name, definition);
}

ResolvedNamespace Resolve(ClientContext& context, const UnresolvedNamespace& node) {
  return {&CatalogOf(context), SplitNamespace(context, node.name.parts)};
}

ResolvedTable Resolve(ClientContext& context, const UnresolvedTable& node) {
  const auto branch = node.or_branch ? RefOf(node.name, "branch_") : std::nullopt;
  const auto owner = branch ? OwnerOf(context, node.name) : std::nullopt;
  ResolvedTable table = FindTable(context, owner.value_or(node.name));
  if (owner) table.branch = branch;
  if (!table.exists && !node.if_exists) FailNoTable(table);
  return table;
}

ResolvedTable Resolve(ClientContext& context, const UnresolvedIdentifier& node) {
  ResolvedTable table = FindTable(context, node.name);
  if (table.path) return table;
  if (table.name.space.empty()) {
    Fail(sqlstate::kNoObject, "A table needs a namespace, as in {}.{}.{}", table.catalog->name(),
         catalog::kDefaultNamespace, table.name.name);
  }
  table.name.space = ResolvedNamespace{table.catalog, table.name.space}.Get();
  return table;
}

ResolvedRelation Resolve(ClientContext& context, const UnresolvedRelation& node) {
  if (auto part = ResolvePart(context, node)) return std::move(*part);
  const Name& name = node.name;
  if (const auto path = PathOf(context, name)) {
    if (auto table =
            lake::TablesOf(context).LoadPath(context, FormatOf(name), *path, node.relocations)) {
      return {.table = std::move(table), .by_path = true};
    }
    if (!name.is_path)
      Fail(sqlstate::kNoTable, "There is no {} table at '{}'", name.parts[0], *path);
    return {.files = path};
  }
  if ((name.parts.size() > 1 && IsSystemNamespace(name.parts[0])) ||
      IsTemporaryView(context, name)) {
    return {.duckdb_name = dd::QualifiedName::FromPath(
                dd::StringsToIdentifiers({name.parts.begin(), name.parts.end()}))};
  }
  const ResolvedTable table = Resolve(context, UnresolvedTable{name});
  return {
      .table = table.Load(context),
      .catalog_name = dd::QualifiedName(Identifier(table.catalog->name()),
                                        Identifier(table.name.space), Identifier(table.name.name))};
}

bool IsSystemNamespace(std::string_view first_part) {
  const std::string name = Lower(first_part);
  return name == "information_schema" || name == "pg_catalog" || name == "system" ||
         name == "temp" || name == "recurring";
}

void RegisterSettings(dd::DatabaseInstance& db) {
  db.config.AddExtensionOption(
      kFormatSetting, "The format of a table that is made without USING", LogicalType::VARCHAR,
      Value("iceberg"), [](ClientContext&, dd::SetScope, Value& value) {
        if (catalog::IsTableFormat(value.ToString())) return;
        Fail(sqlstate::kBadParameter, "The {} is 'iceberg' or 'delta', not {}", kFormatSetting,
             value.ToSQLString());
      });
}

void SetCurrentNamespace(ClientContext& context, const std::string& space) {
  context.client_data->catalog_search_path->Set(
      dd::CatalogSearchEntry(Identifier(CatalogOf(context).name()), Identifier(space)),
      dd::CatalogSetPathType::SET_DIRECTLY);
}

}  // namespace tarn::sql
