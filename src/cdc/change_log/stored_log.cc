#include "cdc/change_log/stored_log.h"

#include <atomic>

#include "cdc/events/events.h"
#include "cdc/scd1/version_map.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/types.h"
#include "engine/scan/scan.h"
#include "format/table/history/versions.h"

namespace tarn::cdc {
namespace {

using files::LogPosition;

// Whether the table has a row that meets `condition`, in which `column` is named c0.
bool HasRowWhere(ClientContext& context, const table::Table& table, const table::Field& column,
                 ParsedExpr condition) {
  engine::TablesOf(context).reads()->Add(table, {});
  std::vector<engine::ScanFile> files;
  for (const table::LiveFilePtr& file : table::CurrentFiles(table, {})) files.push_back({{file}});
  QueryNodePtr query = duck::SelectFrom(
      context, "SELECT * LIMIT 1",
      engine::ScanRef(engine::ScanInternal(table, {column}, std::move(files)), "t"));
  query->Cast<dd::SelectNode>().where_clause = std::move(condition);
  std::atomic<bool> is_found = false;
  duck::Drain(context, std::move(query), [&](const DataChunk& rows) {
    if (rows.size() > 0) is_found = true;
  });
  return is_found;
}

}  // namespace

void StoredLog::Observe(const Vector& sequences) {
  sequences.Flatten();
  const auto& parts = dd::StructVector::GetEntries(sequences);
  const auto number = [&](size_t part, idx_t row) {
    return FlatVector::GetData<int64_t>(parts[part])[row];
  };
  const std::scoped_lock lock(mutex_);
  for (idx_t row = 0; row < sequences.size(); ++row) {
    if (std::ranges::any_of(parts,
                            [&](const Vector& part) { return FlatVector::IsNull(part, row); }))
      continue;
    const LogPosition position{.epoch = number(0, row),
                               .log = number(1, row),
                               .offset = number(2, row),
                               .is_streamed = FlatVector::GetData<bool>(parts[3])[row],
                               .row = number(4, row)};
    if (position.continues_snapshot()) continue;
    may_omit_values_ |= position.log == 1;
    lowest_ = std::min(lowest_.value_or(position), position);
    if (!position.is_streamed) highest_snapshot_ = std::max(highest_snapshot_, {position});
  }
}

void StoredLog::CheckSnapshots(ClientContext& context, const Target& target) const {
  if (!highest_snapshot_ ||
      (highest_snapshot_ == lowest_ && !IsOlderThan(context, target, *highest_snapshot_)))
    return;
  Fail(sqlstate::kUnsupported,
       "The events have a new snapshot, at position {}. They come from a table, which does not say "
       "whether that snapshot replaces the rows of {}. Apply Debezium's files themselves to a new "
       "table, or with --full-refresh. If it is an incremental snapshot, apply its batches with "
       "SEQUENCE BY (_sequence.epoch, _sequence.log, _sequence.position, _sequence.streamed, "
       "_sequence.row). Nothing was committed.",
       highest_snapshot_->offset, target.table->name());
}

void StoredLog::CheckColumns(const Target& target, const dd::ColumnDataCollection& events) const {
  std::vector<const FieldToReconcile*> added;
  for (const FieldToReconcile& field : target.fields) {
    if (target.has_lists && !field.path.empty() && !field.is_unstored &&
        !table::FindField(known_columns_, target.columns[field.path[0]].name))
      added.push_back(&field);
  }
  if (added.empty()) return;
  std::optional<std::string> oldest;
  const FieldToReconcile* lacking = nullptr;
  for (const DataChunk& rows : events.Chunks()) {
    const auto* sequences =
        FlatVector::GetData<string_t>(rows.data[target.ColumnOf(Target::kSequence)]);
    const auto* deletes = FlatVector::GetData<bool>(rows.data[target.ColumnOf(Target::kIsDelete)]);
    for (idx_t row = 0; row < rows.size(); ++row) {
      if (deletes[row] || (oldest && View(sequences[row]) >= *oldest)) continue;
      oldest = View(sequences[row]);
      const auto found = std::ranges::find_if(
          added, [&](const FieldToReconcile* field) { return !target.Writes(rows, row, *field); });
      lacking = found != added.end() ? *found : nullptr;
    }
  }
  if (lacking == nullptr) return;
  const table::Field& column = target.columns[lacking->path[0]];
  Fail(sqlstate::kBadState,
       "The oldest event lacks the column '{0}'. The events come from a table, which does not say "
       "what the older rows hold in that column. If they hold NULL, declare {1} with its keys and "
       "the column {2} {3}, or leave it out with COLUMNS. If the source has renamed the column or "
       "given it a default, apply Debezium's files themselves. Nothing was committed.",
       column.name, target.table->name(), duck::SqlName(column.name), duck::TypeName(column.type));
}

void CheckNoNewColumn(const table::Table& table, std::span<const table::Field> incoming) {
  for (const table::Field& column : incoming) {
    if (column.type.id == table::TypeId::kUnknown ||
        table::FindField(table.schema().fields, column.name) || !table::HasRows(table))
      continue;
    Fail(sqlstate::kBadState,
         "The events have the new column '{0}'. They come from a table, which does not say what "
         "the older rows of {1} hold in that column. If they hold NULL, run ALTER TABLE {1} ADD "
         "COLUMN {2} {3}. If the source has renamed the column or given it a default, apply "
         "Debezium's files themselves to a new table, or with --full-refresh. Nothing was "
         "committed.",
         column.name, table.name(), duck::SqlName(column.name), duck::TypeName(column.type));
  }
}

bool IsOlderThan(ClientContext& context, const Target& target, const LogPosition& snapshot) {
  if (!table::HasRows(*target.loaded)) return false;
  const table::Field& column =
      target.history ? target.columns[target.history->start] : target.versions.value();
  if (table::FindById(target.table->schema().fields, column.id) == nullptr) return false;
  const auto compare = [&](dd::ExpressionType how, const LogPosition& position) -> ParsedExpr {
    const Value value = position.ToValue();
    return dd::make_uniq<dd::ComparisonExpression>(
        how, duck::Column("c0"),
        duck::Constant(target.history ? value
                                      : Value::BLOB_RAW(VersionMapCodec::Threshold(
                                            Sequence::Of(value).bytes))));
  };
  constexpr auto kFrom = dd::ExpressionType::COMPARE_GREATERTHANOREQUALTO;
  ParsedExpr is_as_new = compare(kFrom, snapshot);
  // A first snapshot ranks in log 0, so it is also below the changes that were streamed before it.
  // Those changes are compared by their offsets.
  if (snapshot.log == 0) {
    is_as_new =
        duck::Or(duck::And(std::move(is_as_new), compare(dd::ExpressionType::COMPARE_LESSTHAN,
                                                         {.epoch = snapshot.epoch, .log = 1})),
                 compare(kFrom, {.epoch = snapshot.epoch, .log = 1, .offset = snapshot.offset}));
  }
  return !HasRowWhere(context, *target.loaded, column, std::move(is_as_new));
}

}  // namespace tarn::cdc
