#include "engine/write/change_writer.h"

#include "base/error.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/columns.h"
#include "engine/scan/scan.h"

namespace tarn::engine {
namespace {

void AddRows(std::vector<table::FileRows>& rows, const table::LiveFilePtr& file,
             table::Positions positions) {
  if (!positions.empty())
    rows.push_back({file, std::make_shared<table::Positions>(std::move(positions))});
}

// Writes deleted and updated rows to change files, and passes them to `differences`.
struct OldRows {
  struct Stream {
    explicit Stream(OldRows& owner) : differences(owner.differences), stream(owner.writer) {}

    void Append(DataChunk& rows) {
      if (differences) differences->AddOld(rows);
      stream.Append(rows);
    }
    void Flush() { stream.Flush(); }

    std::optional<RowDifferences>& differences;
    TableWriter::Stream stream;
  };

  TableWriter& writer;
  std::optional<RowDifferences>& differences;
};

}  // namespace

QueryNodePtr StoredRows(ClientContext& context, const table::TableDefinition& table,
                        const std::vector<table::Field>& columns,
                        std::span<const table::FileRows> rows, const std::string& extras) {
  return duck::Select(duck::Exprs(context, "*" + extras),
                      ScanRef(ScanInternal(table, columns, Untagged(rows)), "t"));
}

std::string LineageExtras(const table::TableDefinition& table, bool is_updated) {
  if (!table.lineage().value_or(table::Lineage()).is_kept) return "";
  return is_updated ? ", _row, NULL::BIGINT" : ", _row, _updated";
}

ChangeWriter::ChangeWriter(ClientContext& context, const table::TableDefinition& table,
                           std::vector<table::Field> columns, const Options& options,
                           table::PendingFiles& pending)
    : context_(context),
      table_(table),
      columns_(std::move(columns)),
      rewrites_from_(options.rewrites_from),
      settings_(table.settings()),
      copies_files_(rewrites_from_ || !settings_.has_deletes ||
                    settings_.copy_on_write.contains(options.command)),
      rows_(context, table, options.with_lineage ? WithLineage(table, columns_) : columns_, pending,
            {}) {
  // A rewrite needs no change files: it may change every row, which its data files then show.
  if (!settings_.change_folder || !options.needs_change_files || rewrites_from_) return;
  std::vector<table::Field> fields = columns_;
  fields.push_back(table.feed_dialect().change_file_column);
  changes_.emplace(context, table, fields, pending,
                   TableWriter::Options{.folder = settings_.change_folder});
  const std::optional<table::Field> versions = FindVersionMap(table, columns_);
  if (!versions) return;
  std::vector<size_t> visible;
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].id != versions->id) visible.push_back(i);
  }
  differences_.emplace(std::move(visible));
}

void ChangeWriter::ExpectRows() {
  if (settings_.no_new_rows) {
    Fail(sqlstate::kUnsupported, "Writing rows to {} is not supported: its {}", table_.name(),
         *settings_.no_new_rows);
  }
  rules_.emplace(context_, table_,
                 std::vector(columns_.begin(), std::ranges::find_if(columns_, IsPrivateColumn)));
}

ChangeWriter::Stream::Stream(ChangeWriter& writer) : writer_(writer), rows_(writer.rows_) {
  if (writer.changes_) changes_.emplace(*writer.changes_);
}

void ChangeWriter::Stream::Append(DataChunk& rows, const std::function<bool(idx_t)>& is_update) {
  writer_.rules_.value().Enforce(rows);
  rows_.Append(rows);
  if (!changes_) return;
  if (writer_.differences_) writer_.differences_->AddNew(rows);
  const table::FeedDialect& dialect = writer_.table_.feed_dialect();
  DataChunk changes;
  for (size_t i = 0; i < writer_.columns_.size(); ++i)
    changes.data.push_back(Vector::Ref(rows.data[i]));
  Vector& types = changes.data.emplace_back(LogicalType::VARCHAR, rows.size());
  for (idx_t row = 0; row < rows.size(); ++row) {
    FlatVector::GetDataMutable<string_t>(types)[row] =
        string_t(is_update && is_update(row) ? dialect.update_after : dialect.insert);
  }
  FlatVector::SetSize(types, rows.size());
  changes.CheckCardinality(rows.size());
  changes_->Append(changes);
}

void ChangeWriter::Stream::Flush() {
  rows_.Flush();
  if (changes_) changes_->Flush();
}

void ChangeWriter::RemoveRows(const table::LiveFilePtr& file, table::Positions deleted,
                              table::Positions updated) {
  table::Positions gone = deleted;
  gone.Add(updated);
  if (gone.empty() && !rewrites_from_) return;
  if (changes_) {
    AddRows(deleted_, file, std::move(deleted));
    AddRows(updated_, file, std::move(updated));
  }
  if (!copies_files_) return change_.files.deleted.push_back({file, std::move(gone)});
  change_.files.removed.push_back(file);
  table::Positions survivors = file->ReadLive();
  survivors.Remove(gone);
  AddRows(survivors_, file, std::move(survivors));
}

void ChangeWriter::RecordOldRows(std::span<const table::FileRows> rows,
                                 const std::string& change_type) {
  if (rows.empty()) return;
  OldRows old_rows{changes_.value(), differences_};
  duck::WriteSink sink(old_rows);
  duck::Drain(context_, StoredRows(context_, table_, columns_, rows, Format(", '{}'", change_type)),
              sink);
}

table::Change ChangeWriter::Finish() {
  if (!survivors_.empty()) {
    duck::WriteSink sink(rows_);
    duck::Drain(context_,
                StoredRows(context_, table_, rewrites_from_.value_or(columns_), survivors_,
                           LineageExtras(table_, false)),
                sink);
  }
  change_.intent.rewrites_all_files = rewrites_from_.has_value();
  change_.files.added = rows_.Finish();
  if (changes_) {
    RecordOldRows(deleted_, table_.feed_dialect().remove);
    RecordOldRows(updated_, table_.feed_dialect().update_before);
    change_.files.change_files = changes_->Finish();
    change_.files.rows_all_differ = differences_ && differences_->all_differ();
  }
  return std::move(change_);
}

}  // namespace tarn::engine
