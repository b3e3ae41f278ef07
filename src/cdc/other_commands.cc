#include "cdc/other_commands.h"

#include "base/error.h"
#include "bridge/environment.h"
#include "bridge/query.h"
#include "bridge/sink.h"
#include "cdc/state.h"
#include "cdc/tombstones.h"
#include "cdc/version_map.h"
#include "lake/columns.h"
#include "lake/scan.h"
#include "table/history.h"

namespace tarn::cdc {
namespace {

// Takes rows of a key and a version map, and writes tombstones just above each row's newest event.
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
    bridge::ParquetWriter::Stream stream_;
    VersionMapCodec codec_;
    RowVersion version_;
  };

  explicit TombstoneWriter(bridge::ParquetWriter& file) : file_(file) {}

 private:
  bridge::ParquetWriter& file_;
};

}  // namespace

void RememberDeletes(ClientContext& context, const table::TablePtr& table,
                     std::span<const table::FileRows> deleted, table::Change& change,
                     table::PendingFiles& pending) {
  const lake::Columns columns = lake::SplitColumns(*table, table->schema());
  if (deleted.empty() || !columns.versions || table->branch() != table::kMainBranch) return;
  State state = LoadState(*bridge::EnvironmentOf(context).io.store, *table).value();
  Target target{.table = table, .columns = columns.visible, .versions = columns.versions};
  for (const int id : state.key_ids) {
    const std::vector<size_t> path = table::PathTo(target.columns, id);
    if (path.empty())
      Fail(sqlstate::kBadState, "Table {} has lost a column of its KEYS", table->name());
    target.keys.push_back(path.front());
  }
  const std::vector<table::Field> fields = TombstoneFields(target);
  bridge::ParquetWriter file(context, fields, TombstoneOptions(target), pending);
  TombstoneWriter writer(file);
  bridge::WriteSink sink(writer);
  // A row that no event wrote has none that could be delivered again.
  bridge::Drain(context,
                bridge::Select(
                    bridge::ListOf(bridge::Star()),
                    lake::ScanRef(lake::ScanInternal(*table, fields, lake::Untagged(deleted)), "t"),
                    bridge::Expr(context, Format("c{} IS NOT NULL", target.keys.size()))),
                sink);
  std::ranges::move(file.Finish(), std::back_inserter(state.tombstones));
  MergeTombstones(context, target, state.tombstones, pending);
  change.state = SaveState(state, *table, pending);
}

void CheckKeysRemain(storage::ObjectStore& store, const table::Table& table,
                     const table::Schema& schema) {
  for (const int id : LoadState(store, table).value_or(State()).key_ids) {
    const table::Field* key = table::FindById(table.schema().fields, id);
    if (key == nullptr || table::FindById(schema.fields, id) != nullptr) continue;
    Fail(sqlstate::kBadStatement, "'{}' cannot be dropped: AUTO CDC keeps {} by it", key->name,
         table.name());
  }
}

void RestoreState(storage::ObjectStore& store, const table::Table& table,
                  const table::Version& version, table::Change& change,
                  table::PendingFiles& pending) {
  const std::string name = table::StateAt(table, version);
  if (!name.empty()) {
    change.state = SaveState(ReadState(store, table, name), table, pending);
  } else if (lake::SplitColumns(table, table.SchemaOf(version)).versions) {
    Fail(sqlstate::kBadState,
         "What AUTO CDC remembered at version {} of {} is not known. Restore a version that Tarn "
         "wrote to the main branch.",
         table::Label(version), table.name());
  } else if (table.state()) {
    change.state = "";
  }
}

}  // namespace tarn::cdc
