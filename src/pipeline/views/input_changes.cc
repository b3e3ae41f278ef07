#include "pipeline/views/input_changes.h"

#include "format/table/history/versions.h"

namespace tarn::pipeline {

int64_t InputChange::CountRows() const {
  int64_t count = 0;
  for (const auto* side : {&removed, &added}) {
    for (const auto& [file, only] : *side)
      count += only ? static_cast<int64_t>(only->size())
                    : file->row_count - file->deleted_count.value_or(0);
  }
  return count;
}

InputChange FindChange(const ViewScan& scan, const TableOffset& read) {
  const auto& source = scan.spec->source.value();
  const table::Table& table = *source.table;
  const std::vector<const table::Version*> ancestry = table::Ancestry(table, source.version);
  const std::optional<size_t> first = read.FirstUnread(ancestry);
  if (!first || (*first == 0 && read.version_id != TableOffset::kBeforeFirst)) {
    throw NotIncremental(
        Format("Version {} of {}, which the view last read, has expired or been rolled back.",
               read.label, table.name()));
  }
  InputChange change;
  change.from = *first > 0 ? ancestry[*first - 1] : nullptr;
  const table::Schema schema{scan.spec->columns};
  const table::Version* start = change.from;
  // Each run of commits between two compactions gives its net difference.
  const auto add_until = [&](const table::Version* end) {
    if (end == start) return;
    table::RowDifference rows = table::DiffRows(table, start, *end, schema);
    std::ranges::move(rows.removed, std::back_inserter(change.removed));
    std::ranges::move(rows.added, std::back_inserter(change.added));
  };
  for (size_t i = *first; i < ancestry.size(); ++i) {
    const table::VersionRecord record = table.history().RecordOf(*ancestry[i]);
    if (i == 0) continue;
    if (record.replaces || record.command == "REPLACE TABLE")
      throw NotIncremental(Format("{} was replaced.", table.name()));
    if (record.operation == "RESTORE" || record.command == "RESTORE")
      throw NotIncremental(Format("{} was restored.", table.name()));
    if (record.may_renumber_rows && scan.key == ViewScan::kRowId)
      throw NotIncremental(Format("{} was altered.", table.name()));
    // Another engine's compaction may give the rows new ids.
    const bool keeps_keys =
        scan.key == ViewScan::kValues || (scan.key == ViewScan::kRowId && record.engine == "tarn");
    if (record.changes_rows || !keeps_keys) continue;
    add_until(ancestry[i - 1]);
    start = ancestry[i];
  }
  add_until(source.version);
  if (scan.key != ViewScan::kValues && !change.added.empty()) {
    change.arrived = start == change.from
                         ? change.added
                         : table::DiffRows(table, change.from, *source.version, schema).added;
  }
  return change;
}

TableOffset OffsetOf(const ViewScan& scan) {
  const auto& source = scan.spec->source.value();
  if (source.version == nullptr)
    return {.uuid = source.table->uuid(), .version_id = TableOffset::kBeforeFirst};
  return {.uuid = source.table->uuid(),
          .version_id = source.version->id,
          .label = table::Label(*source.version)};
}

}  // namespace tarn::pipeline
