#include "replica/run/lake_table.h"

#include "base/text.h"
#include "catalog/replica_record.h"
#include "cdc/uncommitted_write.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "format/table/properties.h"

namespace tarn::replica {

catalog::Catalog& CatalogOf(ClientContext& context, const Definition& definition) {
  catalog::Catalog* catalog = engine::TablesOf(context).FindCatalog(definition.catalog);
  if (catalog == nullptr)
    Fail(sqlstate::kNoObject, "The catalog {} has been dropped", definition.catalog);
  return *catalog;
}

catalog::TableName LakeNameOf(catalog::Catalog& catalog, const Definition& definition,
                              std::string_view default_schema,
                              const connector::SourceTable& source) {
  std::string ns = catalog.FindNamespace(definition.ns).value_or(definition.ns);
  if (source.schema != default_schema) ns += "." + source.schema;
  return {.ns = catalog.FindNamespace(ns).value_or(ns), .name = source.name};
}

table::TablePtr LoadOwnTable(ClientContext& context, const Definition& definition,
                             const catalog::TableName& name) {
  engine::Tables& tables = engine::TablesOf(context);
  catalog::Catalog& catalog = CatalogOf(context, definition);
  const std::optional<catalog::Entry> entry = tables.Find(catalog, name);
  if (!entry) return nullptr;
  const bool is_table = entry->kind == catalog::EntryKind::kTable && !entry->is_files;
  table::TablePtr table = is_table && entry->name == name ? tables.Load(catalog, name) : nullptr;
  if (table &&
      EqualsFolded(FindText(table->properties(), catalog::kReplicaKey).value_or(""), definition.ns))
    return table;
  Fail(sqlstate::kTableExists,
       "The name {} is taken by something else. Rename that, or leave the source's table out with "
       "EXCEPT.",
       catalog.FullName(entry->name));
}

table::TablePtr StageTable(ClientContext& context, const Definition& definition,
                           const catalog::TableName& name, const Shape& shape,
                           const table::Properties& more_properties) {
  catalog::CheckName("table", name.name);
  const auto stage = [&](bool has_variants) {
    table::NewTable table = shape.Define(has_variants);
    table.format = definition.format;
    table.owner = definition.owner;
    table.properties = definition.properties;
    table.properties.insert(more_properties.begin(), more_properties.end());
    return engine::TablesOf(context).Stage(CatalogOf(context, definition), name, table);
  };
  // Only a staged table can say whether its format's version has variants.
  table::TablePtr table = stage(false);
  const auto has_variant = [](const connector::Column& column) {
    return column.type.has_variant();
  };
  return table->settings().has_variants && std::ranges::any_of(shape.columns, has_variant)
             ? stage(true)
             : table;
}

void CreateNamespaceOf(ClientContext& context, const Definition& definition,
                       const catalog::TableName& name) {
  catalog::Catalog& catalog = CatalogOf(context, definition);
  if (catalog.FindNamespace(name.ns)) return;
  for (const std::string& level : Split(name.ns, '.')) catalog::CheckName("namespace", level);
  catalog.CreateNamespace(name.ns, {{table::kOwnerKey, definition.owner}});
}

void CreateTable(ClientContext& context, const Definition& definition,
                 const catalog::TableName& name, const Shape& shape) {
  CreateNamespaceOf(context, definition, name);
  table::PendingFiles none(duck::StoreOf(context));
  cdc::Commit(context,
              StageTable(context, definition, name, shape, {{catalog::kReplicaKey, definition.ns}}),
              {.operation = "CREATE TABLE", .read = table::Predicate::False()}, none);
}

void CheckTableFits(const table::Table& table, const cdc::State& stored,
                    const Definition& definition, const Shape& shape) {
  const auto refuse = [&](std::string_view clause) {
    Fail(
        sqlstate::kBadState,
        "{} does not match the replica's {}. Drop or rename that table, and the replica copies its "
        "source into a new one.",
        table.name(), clause);
  };
  if (definition.declares_format && definition.format != table.description().format)
    refuse("USING");
  // Type 1 would discard the history.
  if (!stored.history_ids.empty() && !shape.keeps_history) refuse("SCD type");
  std::vector<table::PartitionField> fields = table.spec()->fields;
  std::erase_if(fields,
                [](const auto& field) { return field.transform.kind == table::Transform::kVoid; });
  const auto is_same = [&](const table::NewTable::PartitionTerm& term,
                           const table::PartitionField& field) {
    // The source may have renamed the column.
    return term.transform == field.transform &&
           (!table::FindField(table.schema().fields, term.column[0]) ||
            table::BindPartitionTerm(table.schema(), term).source_id == field.source_id);
  };
  if (!shape.partitioning.empty() && !std::ranges::equal(shape.partitioning, fields, is_same))
    refuse("PARTITIONED BY");
}

bool UpdateProperties(ClientContext& context, const table::TablePtr& table,
                      const Definition& definition, const table::Schema& schema) {
  table::Change change{.operation = "ALTER TABLE", .read = table::Predicate::False()};
  change.metadata.properties = table::MissingProperties(*table, definition.properties);
  if (schema != table->schema())
    change.metadata.properties.merge(table->committer().PropertiesNeededFor(schema));
  if (change.metadata.empty()) return false;
  table::PendingFiles none(duck::StoreOf(context));
  cdc::Commit(context, table, std::move(change), none);
  return true;
}

}  // namespace tarn::replica
