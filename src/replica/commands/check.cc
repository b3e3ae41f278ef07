#include "replica/commands/check.h"

#include "base/text.h"
#include "engine/duck/errors.h"
#include "engine/duck/types/types.h"
#include "engine/session/tables.h"
#include "replica/run/lake_table.h"
#include "replica/run/table_set.h"
#include "replica/schema/column_guard.h"

namespace tarn::replica {
namespace {

void CheckTable(ClientContext& context, const Definition& definition,
                std::string_view default_schema, const connector::SourceTable& source) {
  catalog::Catalog& catalog = CatalogOf(context, definition);
  const catalog::TableName name = LakeNameOf(catalog, definition, default_schema, source);
  const table::TablePtr table = LoadOwnTable(context, definition, name);
  const cdc::State stored = (table ? cdc::LoadState(duck::StoreOf(context), *table) : std::nullopt)
                                .value_or(cdc::State());
  const std::optional<TableState> state = TableState::From(stored);
  Shape shape =
      Shape::Of(source, definition.RulesFor(default_schema, source), state ? &*state : nullptr);
  if (table) return CheckTableFits(*table, stored, definition, shape);
  for (const char* column : {"__START_AT", "__END_AT"}) {
    if (shape.keeps_history)
      shape.columns.push_back({.name = column, .type = duck::ToField(column, SequenceType()).type});
  }
  engine::Tables& tables = engine::TablesOf(context);
  tables.AssumeNamespace(catalog, name.ns);
  tables.OverrideTable(catalog, name, StageTable(context, definition, name, shape, {}));
}

}  // namespace

Findings Check(ClientContext& context, const Definition& definition) {
  const auto record = catalog::ReplicaRecord::Load(CatalogOf(context, definition), definition.ns);
  const auto database =
      Connect(definition.address, definition.options, record ? record->id : "", {});
  const std::string default_schema = database->default_schema();
  std::vector<connector::SourceTable> tables =
      database->ListTables(definition.FilterFor(*database));
  Findings findings{.problems = database->FindProblems(),
                    .warnings = FindUnmatchedNames(definition, default_schema, tables)};
  const ColumnGuard guard(definition, default_schema, tables);
  for (connector::SourceTable& source : tables) {
    guard.Check(source);
    try {
      if (!source.problem) CheckTable(context, definition, default_schema, source);
    } catch (const std::exception& exception) {
      source.problem = Format("{}: {}", source.FullName(), duck::Translate(exception).message());
    }
    source.problem ? findings.problems.push_back(*source.problem)
                   : findings.tables.push_back(source.FullName());
    if (source.warning) findings.warnings.push_back(*source.warning);
    if (source.omitted.empty()) continue;
    findings.warnings.push_back(
        Format("The log does not carry these columns of {}, which are left out: {}",
               source.FullName(), Join(source.omitted, ", ")));
  }
  return findings;
}

}  // namespace tarn::replica
