#include "cdc/state/manual_deletes.h"

#include "base/error.h"
#include "cdc/change_log/column_changes.h"
#include "cdc/change_log/key_changes.h"
#include "cdc/scd1/version_map.h"
#include "cdc/scd2/event_log.h"
#include "cdc/state/state.h"
#include "cdc/state/tombstones.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/columns.h"
#include "engine/scan/scan.h"

namespace tarn::cdc {
namespace {

// Takes rows of a key and a version map, and writes a tombstone for each. The tombstone's sequence
// sorts just above the row's newest upsert.
class TombstoneWriter {
 public:
  class Stream {
   public:
    explicit Stream(TombstoneWriter& writer) : stream_(writer.file_), codec_({}) {}

    void Append(DataChunk& rows) {
      Vector sequences(LogicalType::BLOB, rows.size());
      for (const auto& map : rows.data.back().Values<string_t>()) {
        codec_.Decode(View(map.GetValue()), version_);
        FlatVector::GetDataMutable<string_t>(sequences)[map.GetIndex()] =
            dd::StringVector::AddStringOrBlob(sequences, std::string(version_.newest) + '\0');
      }
      FlatVector::SetSize(sequences, rows.size());
      rows.data.back().Reference(sequences);
      stream_.Append(rows);
    }

    void Flush() { stream_.Flush(); }

   private:
    duck::ParquetWriter::Stream stream_;
    VersionMapCodec codec_;
    RowVersion version_;
  };

  explicit TombstoneWriter(duck::ParquetWriter& file) : file_(file) {}

 private:
  duck::ParquetWriter& file_;
};

Target TargetOf(const table::TablePtr& table, const engine::Columns& columns, const State& state) {
  Target target{.table = table,
                .loaded = table,
                .columns = columns.visible,
                .versions = columns.versions,
                .first_ids = state.first_ids};
  RestoreDefaults(state, target.columns);
  return target;
}

}  // namespace

void PurgeState(ClientContext& context, const table::TablePtr& table, table::Change& change,
                table::PendingFiles& pending) {
  const engine::Columns columns = engine::SplitColumns(*table, table->schema());
  if (!columns.versions || table->branch() != table::kMainBranch) return;
  State state = LoadState(duck::StoreOf(context), *table).value();
  if (PurgeDeletedRow(context, TargetOf(table, columns, state), state, pending))
    change.state = SaveState(state, *table, pending);
}

void RecordManualDeletes(ClientContext& context, const table::TablePtr& table,
                         std::span<const table::FileRows> deleted, table::Change& change,
                         table::PendingFiles& pending) {
  const engine::Columns columns = engine::SplitColumns(*table, table->schema());
  if (deleted.empty() || !columns.versions || table->branch() != table::kMainBranch) return;
  State state = LoadState(duck::StoreOf(context), *table).value();
  if (!state.MatchesVersionColumn(columns.versions)) return;
  Target target = TargetOf(table, columns, state);
  const auto position = [&](int id) {
    const std::vector<size_t> path = table::PathTo(target.columns, id);
    if (path.empty())
      Fail(sqlstate::kBadState, "Table {} has lost a column by which AUTO CDC identifies rows",
           table->name());
    return path.front();
  };
  for (const int id : state.key_ids) target.keys.push_back(position(id));
  if (!state.history_ids.empty()) {
    target.history = {position(state.history_ids[0]), position(state.history_ids[1])};
    state.files = EraseFromLog(context, target, state.files, deleted, pending);
    change.state = SaveState(state, *table, pending);
    return;
  }
  const std::vector<table::Field> fields = StateFileFields(target);
  duck::ParquetWriter file(context, fields, StateFileOptions(target), pending);
  TombstoneWriter writer(file);
  duck::WriteSink sink(writer);
  // A row that no event wrote needs no tombstone, since no event of that row can be delivered
  // again.
  duck::Drain(
      context,
      duck::Select(
          duck::ListOf(duck::Star()),
          engine::ScanRef(engine::ScanInternal(*table, fields, engine::Untagged(deleted)), "t"),
          duck::Expr(context, Format("c{} IS NOT NULL", target.keys.size()))),
      sink);
  std::ranges::move(file.Finish(), std::back_inserter(state.files));
  MergeStateFiles(context, target, state.files, pending);
  change.state = SaveState(state, *table, pending);
}

}  // namespace tarn::cdc
