#include "sql/resolver/resolved.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/errors.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"
#include "sql/resolver/temporary_views.h"
#include "sql/rights.h"

namespace tarn::sql {
namespace {

constexpr const char* kFormatSetting = "default_table_format";

}  // namespace

std::string ResolvedNamespace::Get() const {
  if (ns.empty()) return ns;
  if (auto found = catalog->FindNamespace(ns)) return *found;
  duck::FailAt(location,
               Error(sqlstate::kNoObject, Format("There is no namespace {}.{}", FullName(),
                                                 Suggest(catalog->ListNamespaces(), ns))));
}

std::string ResolvedNamespace::GetToChange() const {
  if (!ns.empty()) return Get();
  duck::FailAt(location, Error(sqlstate::kUnsupported,
                               Format("{} is a catalog's root, which cannot be changed or dropped",
                                      FullName())));
}

std::string ResolvedNamespace::FullName() const {
  return ns.empty() ? catalog->name() : catalog->name() + "." + ns;
}

table::TablePtr ResolvedTable::Load(ClientContext& context) const {
  engine::Tables& tables = engine::TablesOf(context);
  table::TablePtr table = path ? tables.Load(*path) : tables.Load(*catalog, name);
  if (!table) FailMissing(*this, "table");
  if (!branch) return table;
  if (branch != table::kMainBranch) table::CheckRef(*table, *branch, true);
  return table->OnBranch(*branch);
}

table::FileTable ResolvedTable::LoadFiles() const {
  std::optional<table::FileTable> files = catalog->LoadFileTable(name);
  if (!files) FailMissing(*this, "table");
  return std::move(*files);
}

table::TablePtr ResolvedTable::Stage(ClientContext& context, table::NewTable definition) const {
  if (definition.format.empty() && path) definition.format = path->format;
  if (exists) return Load(context)->committer().StageReplacement(definition);
  if (definition.format.empty()) definition.format = DefaultTableFormat(context);
  engine::Tables& tables = engine::TablesOf(context);
  return path ? tables.Stage(*path, definition) : tables.Stage(*catalog, name, definition);
}

catalog::Entry ResolvedTable::entry() const {
  if (path) Fail(sqlstate::kReadOnly, "{} is a path, and has no name in a catalog", FullName());
  return {.name = name,
          .kind = catalog::EntryKind::kTable,
          .is_followed = is_followed,
          .is_files = is_files};
}

table::View ResolvedView::Load(ClientContext& context) const {
  if (is_temporary()) return LoadTemporaryView(context, name.name);
  const auto view = engine::TablesOf(context).LoadView(*catalog, name);
  if (!view) FailMissing({catalog, name}, "view");
  return *view;
}

void ResolvedView::Save(ClientContext& context, const table::View& view) const {
  if (is_temporary()) return SaveTemporaryView(context, name.name, view);
  CheckMayChangeCatalog(context);
  catalog->SaveView(name, view);
}

void ResolvedView::Drop(ClientContext& context) const {
  if (is_temporary()) return DropTemporaryView(context, name.name);
  CheckMayChangeCatalog(context);
  catalog->Drop({name, catalog::EntryKind::kView});
}

void ResolvedIdentifier::CheckFree() const {
  if (!is_taken()) return;
  duck::FailAt(location, Error(sqlstate::kTableExists,
                               view.exists ? Format("View {} already exists", view.FullName())
                                           : Format("Table {} already exists", table.FullName())));
}

void ResolvedIdentifier::CheckMayReplace(catalog::EntryKind kind) const {
  if (kind == catalog::EntryKind::kTable ? !view.exists : !table.exists) return;
  duck::FailAt(
      location,
      Error(sqlstate::kWrongKind,
            view.exists
                ? Format("{} is a view, not a table. Use CREATE OR REPLACE VIEW, or DROP VIEW.",
                         view.FullName())
                : Format("{} is a table, not a view. Use CREATE OR REPLACE TABLE, or DROP TABLE.",
                         table.FullName())));
}

void FailMissing(const ResolvedTable& table, std::string_view kind) {
  if (table.path) Fail(sqlstate::kNoTable, "There is no {} at {}", kind, table.FullName());
  catalog::Catalog& catalog = *table.catalog;
  const auto& [ns, name] = table.name;
  const std::string missing = Format("There is no {} {}", kind, table.FullName());
  if (ns.empty()) Fail(sqlstate::kNoTable, "{}. A catalog's root holds only namespaces.", missing);
  if (const auto found = catalog.FindNamespace(ns)) {
    Fail(sqlstate::kNoTable, "{}.{}", missing,
         Suggest(catalog::NamesOf(catalog.List(*found)), name));
  }
  Fail(sqlstate::kNoTable, "{}, nor a namespace '{}'.{}", missing, ns,
       Suggest(catalog.ListNamespaces(), ns));
}

std::string DefaultTableFormat(ClientContext& context) {
  Value preferred;
  return context.TryGetCurrentSetting(kFormatSetting, preferred) ? Lower(preferred.ToString()) : "";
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

}  // namespace tarn::sql
