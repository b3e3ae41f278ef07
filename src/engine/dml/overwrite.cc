#include "engine/dml/overwrite.h"

#include "base/error.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/exact_values.h"
#include "engine/scan/columns.h"

namespace tarn::engine {

EditResult ClearRows(ClientContext& context, const table::TablePtr& table, const FixedValues& fixed,
                     table::PendingFiles& pending) {
  const std::vector<table::Field> columns = VisibleColumns(*table);
  Edit edit{.command = "DELETE", .alias = "t", .removes_whole_files = true};
  edit.actions.push_back({.verb = MergeAction::kDelete});
  for (const auto& [position, value] : fixed) {
    edit.on = duck::And(std::move(edit.on),
                        dd::make_uniq<dd::ComparisonExpression>(
                            dd::ExpressionType::COMPARE_NOT_DISTINCT_FROM,
                            duck::Column(columns[position].name), duck::Constant(value)));
  }
  // Values that differ in case are in different partitions.
  const duck::BinaryCollation values_by_bytes(context);
  return RunEdit(context, table, edit, pending);
}

EditResult ClearPartitionsOf(ClientContext& context, const table::Table& table,
                             std::span<const table::DataFile> added) {
  if (added.empty()) return {};
  std::set<std::string> partitions;
  for (const table::DataFile& file : added)
    partitions.insert(table::PartitionKey(file.spec.get(), file.partition));
  std::vector<table::LiveFilePtr> files = table::CurrentFiles(table, {});
  std::erase_if(files, [&](const table::LiveFilePtr& file) {
    if (!table.spec()->is_partitioned()) return false;
    if (file->spec->id != table.spec()->id) {
      Fail(sqlstate::kBadState,
           "Table {0} has files of an earlier partitioning, whose rows a dynamic overwrite would "
           "miss. OPTIMIZE {0} moves them.",
           table.name());
    }
    return !partitions.contains(table::PartitionKey(file->spec.get(), file->partition));
  });
  return RemoveFiles(context, table, std::move(files));
}

}  // namespace tarn::engine
