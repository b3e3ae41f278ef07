#include "sql/resolver/resolver.h"

#include "base/error.h"
#include "base/text.h"
#include "connector/broker.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/query.h"
#include "engine/scan/metadata_tables.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "sql/resolver/scope.h"
#include "sql/resolver/temporary_views.h"

namespace tarn::sql {
namespace {

using Parts = std::span<const std::string>;

Name WithoutLast(const Name& name, size_t count = 1) {
  return {{name.parts.begin(), name.parts.end() - count}};
}

// Returns x for the name t.branch_x, if `prefix` is "branch_".
std::optional<std::string> RefOf(const Name& name, std::string_view prefix) {
  const std::string& last = name.parts.back();
  if (name.parts.size() < 2 || !Lower(last).starts_with(prefix)) return std::nullopt;
  return last.substr(prefix.size());
}

std::string Advice(const char* command) {
  return command != nullptr ? Format(" Use {}.", command) : "";
}

// Resolves names against one default catalog and namespace.
class Resolver {
 public:
  explicit Resolver(ClientContext& context) : Resolver(context, Scope::Of(context).home()) {}
  Resolver(ClientContext& context, Home home)
      : context_(context), tables_(engine::TablesOf(context)), home_(std::move(home)) {}

  catalog::Catalog* FindCatalog(const std::string& name) const {
    const bool is_views_own =
        home_.view_catalog != nullptr && EqualsFolded(name, home_.view_catalog_name);
    return is_views_own ? home_.view_catalog : tables_.FindCatalog(name);
  }

  catalog::Catalog* GetCatalog(const std::string& name) const {
    if (catalog::Catalog* catalog = FindCatalog(name)) return catalog;
    std::vector<std::string> names;
    for (const auto& catalog : tables_.catalogs()) names.push_back(catalog->name());
    Fail(sqlstate::kNoCatalog, "There is no catalog {}.{}", name, Suggest(names, name));
  }

  // If the first part names a catalog, the rest is a namespace of that catalog. Otherwise all the
  // parts name a namespace of the default catalog, starting from its root.
  ResolvedNamespace Split(Parts parts) const {
    if (parts.empty()) return {GetCatalog(home_.catalog), home_.ns};
    catalog::Catalog* named = FindCatalog(parts.front());
    if (named != nullptr) parts = parts.subspan(1);
    for (const std::string& part : parts) {
      if (part.empty() || part.find('.') != std::string::npos) {
        Fail(sqlstate::kBadName,
             "One part of a namespace cannot be empty or hold a dot, as '{}' does", part);
      }
    }
    return {named != nullptr ? named : GetCatalog(home_.catalog), Join(parts, ".")};
  }

  // Looks `name` up in a catalog, or as a path. Temporary views are not considered.
  ResolvedIdentifier Stored(const Name& name) const {
    if (auto path = PathOf(name)) {
      const bool exists = LoadPath(*path) != nullptr;
      return {.table = {.exists = exists, .path = std::move(path)}, .location = name.location};
    }
    const ResolvedNamespace parent = Split(Parts(name.parts).first(name.parts.size() - 1));
    const catalog::TableName wanted{parent.ns, name.parts.back()};
    const auto entry = tables_.Find(*parent.catalog, wanted);
    const bool is_view = entry && entry->kind == catalog::EntryKind::kView;
    const catalog::TableName& found = entry ? entry->name : wanted;
    return {.table = {.catalog = parent.catalog,
                      .name = found,
                      .exists = entry && !is_view,
                      .is_followed = entry && entry->is_followed,
                      .is_files = entry && entry->is_files},
            .view = {.catalog = parent.catalog, .name = found, .exists = is_view},
            .location = name.location};
  }

  // A temporary view hides a stored object of its name, except inside a stored view's query.
  ResolvedIdentifier Find(const Name& name) const {
    const Scope& scope = Scope::Of(context_);
    const bool may_be_temporary =
        name.parts.size() == 1 && !name.is_path && (!scope.in_view() || scope.is_defining_view());
    if (!may_be_temporary || !HasTemporaryView(context_, name.parts[0])) return Stored(name);
    if (scope.in_view())
      Fail(sqlstate::kBadView, "A stored view cannot read the temporary view {}", name.parts[0]);
    return {.view = {.name = {"", name.parts[0]}, .exists = true}};
  }

  ResolvedTable Table(const UnresolvedTable& node) const {
    const auto branch = node.or_branch ? RefOf(node.name, "branch_") : std::nullopt;
    if (auto owner = branch ? ParentTable(node.name) : std::nullopt) {
      owner->branch = branch;
      return *owner;
    }
    ResolvedIdentifier found = Find(node.name);
    if (found.view.exists) {
      Fail(sqlstate::kWrongKind, "{} is a {}view, not a table.{}", found.view.FullName(),
           found.view.is_temporary() ? "temporary " : "", Advice(node.for_view));
    }
    if (node.or_new) return InNamespace(std::move(found)).table;
    if (!found.table.exists && !node.if_exists) FailMissing(found.table, "table");
    return found.table;
  }

  ResolvedView View(const UnresolvedView& node) const {
    const ResolvedIdentifier found = Find(node.name);
    if (found.table.exists) {
      Fail(sqlstate::kWrongKind, "{} is a table, not a view.{}", found.table.FullName(),
           Advice(node.for_table));
    }
    if (found.table.path || (!found.view.exists && !node.if_exists))
      FailMissing(found.table, "view");
    return found.view;
  }

  ResolvedRelation Relation(const UnresolvedRelation& node) const {
    const Name& name = node.name;
    if (auto part = RefOrMetadataTable(node)) return std::move(*part);
    if (auto path = PathOf(name)) {
      path->relocations = node.relocations;
      const ResolvedTable owner{.exists = true, .path = path};
      if (table::TablePtr table = LoadPath(*path)) return {std::move(table), owner};
      if (!name.is_path) FailMissing(owner, path->format + " table");
      return {.files = table::FileTable{.location = path->path}};
    }
    if (auto system = QualifiedSystemView(name)) return {.duckdb_name = std::move(system)};
    const ResolvedIdentifier found = Find(name);
    if (found.table.is_files) return {.owner = found.table, .files = found.table.LoadFiles()};
    if (const ResolvedTable& table = found.table; table.exists) {
      return {engine::TablesOf(context_).ForQuery(*table.catalog, table.name, table.Load(context_)),
              table};
    }
    if (found.view.exists && !found.view.is_temporary()) return {.view = found.view};
    if (found.view.exists)
      return {.view = found.view, .duckdb_name = TemporaryViewName(name.parts[0])};
    if (auto system = BareSystemView(name)) return {.duckdb_name = std::move(system)};
    FailMissing(found.table, "table");
  }

  bool ReadsFiles(const Name& name) const {
    if (name.is_path) return LoadPath({"", name.parts[0]}) == nullptr;
    return !PathOf(name) && !ParentTable(name) && !QualifiedSystemView(name) &&
           Find(name).table.is_files;
  }

  // The longest prefix that names a table or a view is the relation, and the rest is the column.
  ResolvedColumn Column(const Name& name) const {
    if (name.parts.size() < 2)
      Fail(sqlstate::kSyntax, "A column is named with its table, as in t.{}", name.parts[0]);
    size_t depth = 1;
    while (depth < name.parts.size() && !NamesTableOrView(WithoutLast(name, depth))) ++depth;
    if (depth == name.parts.size()) depth = 1;
    return {
        Resolve(context_, UnresolvedRelation{.name = WithoutLast(name, depth), .is_stored = true}),
        {name.parts.end() - depth, name.parts.end()}};
  }

  // Checks that the namespace of a new name exists, and gives it the catalog's spelling.
  ResolvedIdentifier InNamespace(ResolvedIdentifier found) const {
    ResolvedTable& table = found.table;
    if (table.path || found.is_taken()) return found;
    if (table.name.ns.empty()) {
      Fail(sqlstate::kNoObject, "A table or a view needs a namespace, as in {}.{}.{}",
           table.catalog->name(), catalog::kDefaultNamespace, table.name.name);
    }
    const std::optional<std::string> ns = tables_.FindNamespace(*table.catalog, table.name.ns);
    table.name.ns = found.view.name.ns =
        ns ? *ns : ResolvedNamespace{table.catalog, table.name.ns, found.location}.Get();
    return found;
  }

  // Returns the path in 'path', iceberg.`path` or delta.`path`. A namespace or a catalog may also
  // be called iceberg or delta, so the last two forms can be ordinary names.
  // A topic resolves as a path of files does, and no store has it.
  table::TablePtr LoadPath(const catalog::TablePath& path) const {
    if (!connector::IsBrokerUri(path.path)) return tables_.Load(path);
    connector::TopicAddress::Parse(path.path);
    return nullptr;
  }

  std::optional<catalog::TablePath> PathOf(const Name& name) const {
    if (name.is_path) return catalog::TablePath{"", name.parts.front()};
    if (name.parts.size() != 2 || !catalog::IsTableFormat(name.parts[0])) return std::nullopt;
    const catalog::TableName as_table{name.parts[0], name.parts[1]};
    catalog::Catalog& catalog = *GetCatalog(home_.catalog);
    const bool is_name =
        as_table.name.find('/') == std::string::npos
            ? catalog.FindNamespace(as_table.ns) || FindCatalog(as_table.ns) != nullptr
            : tables_.Find(catalog, as_table).has_value();
    if (is_name) return std::nullopt;
    return catalog::TablePath{Lower(name.parts[0]), name.parts[1]};
  }

 private:
  // Whether a table or a view has `name`. Unlike Find, it does not fail if a part contains a dot,
  // as a part of a column's path may.
  bool NamesTableOrView(const Name& name) const {
    const auto has_dot = [](const std::string& part) {
      return part.find('.') != std::string::npos;
    };
    return std::none_of(name.parts.begin(), name.parts.end() - 1, has_dot) && Find(name).is_taken();
  }

  // Returns the table t if `name` is t.x, unless a table or a view is itself called t.x.
  std::optional<ResolvedTable> ParentTable(const Name& name) const {
    if (name.parts.size() < 2 || PathOf(name)) return std::nullopt;
    const Name owner = WithoutLast(name);
    if (const auto path = PathOf(owner)) return ResolvedTable{.exists = true, .path = path};
    if (NamesTableOrView(name)) return std::nullopt;
    const ResolvedTable table = Find(owner).table;
    return table.exists ? std::optional(table) : std::nullopt;
  }

  // Returns nullopt unless `node` names a branch, a tag or a metadata table of some table.
  std::optional<ResolvedRelation> RefOrMetadataTable(const UnresolvedRelation& node) const {
    const auto branch = RefOf(node.name, "branch_");
    const auto tag = RefOf(node.name, "tag_");
    const bool is_metadata = engine::IsMetadataTable(node.name.parts.back());
    auto owner = branch || tag || is_metadata ? ParentTable(node.name) : std::nullopt;
    if (!owner) return std::nullopt;
    if (owner->path) owner->path->relocations = node.relocations;
    owner->branch = branch;
    ResolvedRelation relation{.table = owner->Load(context_), .owner = owner, .tag = tag};
    if (tag) table::CheckRef(*relation.table, *tag, false);
    if (is_metadata) relation.metadata_table = node.name.parts.back();
    return relation;
  }

  // Resolves a name such as information_schema.tables. A catalog before that name is ignored,
  // because system views list every catalog.
  std::optional<dd::QualifiedName> QualifiedSystemView(const Name& name) const {
    Parts parts = name.parts;
    if (parts.size() == 3 && FindCatalog(parts[0]) != nullptr) parts = parts.subspan(1);
    if (parts.size() < 2 || !IsSystemNamespace(parts[0])) return std::nullopt;
    auto qualified =
        dd::QualifiedName::FromPath(dd::StringsToIdentifiers({parts.begin(), parts.end()}));
    if (EqualsFolded(parts[0], "recurring") || DuckDbHas(qualified)) return qualified;
    Fail(sqlstate::kNoTable, "There is no table {}", Join(name.parts, "."));
  }

  std::optional<dd::QualifiedName> BareSystemView(const Name& name) const {
    for (const char* schema : {"main", "pg_catalog"}) {
      dd::QualifiedName qualified(Identifier::SystemCatalog(), Identifier(schema),
                                  Identifier(name.parts[0]));
      if (name.parts.size() == 1 && DuckDbHas(qualified)) return qualified;
    }
    return std::nullopt;
  }

  bool DuckDbHas(const dd::QualifiedName& name) const {
    bool found = false;
    duck::InTransaction(context_, [&] {
      dd::CatalogEntryRetriever retriever(context_);
      const dd::EntryLookupInfo lookup(dd::CatalogType::TABLE_ENTRY,
                                       dd::Binder::BindTableName(retriever, name));
      found = retriever.GetEntry(lookup, dd::OnEntryNotFound::RETURN_NULL) != nullptr;
    });
    return found;
  }

  ClientContext& context_;
  engine::Tables& tables_;
  Home home_;
};

}  // namespace

catalog::Catalog* Resolve(ClientContext& context, const UnresolvedCatalog& node) {
  const Resolver resolver(context);
  const std::string name = Join(node.name.parts, ".");
  return duck::At(node.name.location, [&] {
    return node.if_exists ? resolver.FindCatalog(name) : resolver.GetCatalog(name);
  });
}

ResolvedNamespace Resolve(ClientContext& context, const UnresolvedNamespace& node) {
  ResolvedNamespace ns =
      duck::At(node.name.location, [&] { return Resolver(context).Split(node.name.parts); });
  ns.location = node.name.location;
  return ns;
}

ResolvedTable Resolve(ClientContext& context, const UnresolvedTable& node) {
  return duck::At(node.name.location, [&] { return Resolver(context).Table(node); });
}

ResolvedView Resolve(ClientContext& context, const UnresolvedView& node) {
  return duck::At(node.name.location, [&] { return Resolver(context).View(node); });
}

ResolvedRelation Resolve(ClientContext& context, const UnresolvedRelation& node) {
  return duck::At(node.name.location, [&] {
    ResolvedRelation relation = Resolver(context).Relation(node);
    if (!node.is_stored || relation.IsWholeTable() || relation.view ||
        (relation.files && relation.owner))
      return relation;
    if (relation.files)
      Fail(sqlstate::kNoTable, "There is no table at '{}'", relation.files->location);
    Fail(sqlstate::kWrongKind,
         "{} is a branch, a tag, a metadata table or a system view, but this statement needs a "
         "table or a view",
         Join(node.name.parts, "."));
  });
}

ResolvedColumn Resolve(ClientContext& context, const UnresolvedColumn& node) {
  return duck::At(node.name.location, [&] { return Resolver(context).Column(node.name); });
}

ResolvedIdentifier Resolve(ClientContext& context, const UnresolvedIdentifier& node) {
  const Name& name = node.name;
  return duck::At(name.location, [&]() -> ResolvedIdentifier {
    if (!node.is_temporary) {
      const Resolver resolver(context, node.catalog != nullptr ? Home{node.catalog->name(), node.ns}
                                                               : Scope::Of(context).home());
      return resolver.InNamespace(resolver.Stored(name));
    }
    if (name.parts.size() > 1) Fail(sqlstate::kBadName, "A temporary view is in no namespace");
    catalog::CheckName("view", name.parts[0]);
    return {
        .view = {.name = {"", name.parts[0]}, .exists = HasTemporaryView(context, name.parts[0])},
        .location = name.location};
  });
}

ResolvedIdentifier Locate(ClientContext& context, const Name& name) {
  return duck::At(name.location, [&] { return Resolver(context).Stored(name); });
}

bool IsPath(ClientContext& context, const Name& name) {
  return Resolver(context).PathOf(name).has_value();
}

bool ReadsFiles(ClientContext& context, const Name& name) {
  return duck::At(name.location, [&] { return Resolver(context).ReadsFiles(name); });
}

bool IsSystemNamespace(std::string_view first_part) {
  const std::string name = Lower(first_part);
  return name == "information_schema" || name == "pg_catalog" || name == "system" ||
         name == "temp" || name == "recurring";
}

}  // namespace tarn::sql
