#include "bridge/parquet_writer.h"

#include "base/error.h"
#include "base/ids.h"
#include "bridge/file_system.h"
#include "bridge/parallel.h"
#include "bridge/types.h"
#include "storage/path.h"

namespace tarn::bridge {
namespace {

using table::Field;
using table::TypeId;

const dd::CopyFunction& FindParquet(ClientContext& context) {
  const auto transaction = dd::CatalogTransaction::GetSystemTransaction(*context.db);
  return dd::Catalog::GetSystemCatalog(*context.db)
      .GetSchema(transaction, Identifier::DefaultSchema())
      .GetEntry(transaction, dd::CatalogType::COPY_FUNCTION_ENTRY, "parquet")
      ->Cast<dd::CopyFunctionCatalogEntry>()
      .function;
}

dd::child_list_t<Value> FieldIds(const std::vector<Field>& fields) {
  dd::child_list_t<Value> ids;
  for (const Field& field : fields) {
    // DuckDB would write the first with a variable length, and the second with a type.
    if (field.type.id == TypeId::kFixed || field.type.id == TypeId::kUnknown) {
      Fail(sqlstate::kUnsupported, "Column '{}' has the type {}, which cannot be written",
           field.name, field.type.id == TypeId::kFixed ? "fixed" : "unknown");
    }
    dd::child_list_t<Value> inner = FieldIds(field.type.children);
    if (field.stored_id != table::kNoStoredId) {
      inner.emplace_back("__duckdb_field_id",
                         Value::INTEGER(field.stored_id > 0 ? field.stored_id : field.id));
    }
    if (!inner.empty()) ids.emplace_back(Identifier(field.name), Value::STRUCT(std::move(inner)));
  }
  return ids;
}

}  // namespace

void RowBuffer::Append(ClientContext& context, DataChunk& rows) {
  if (rows.size() == 0) return;
  if (!rows_) {
    rows_ = dd::make_uniq<dd::ColumnDataCollection>(context, rows.GetTypes());
    append_ = std::make_unique<dd::ColumnDataAppendState>();
    rows_->InitializeAppend(*append_);
  }
  rows_->Append(*append_, rows);
}

bool RowBuffer::IsFull(const ParquetOptions& options) const {
  if (!rows_ || rows_->Count() < STANDARD_VECTOR_SIZE / 8) return false;
  return rows_->Count() >= kRowGroupRows ||
         rows_->SizeInBytes() >= std::min<idx_t>(kRowGroupBytes, options.file_bytes);
}

RowGroup RowBuffer::Take() {
  Unpin();
  return std::move(rows_);
}

struct ParquetWriter::OpenFile {
  table::DataFile file;
  dd::CopyFunctionFileStatistics written;
  dd::unique_ptr<dd::GlobalFunctionData> state;
  int users = 0;
};

ParquetWriter::ParquetWriter(ClientContext& context, std::vector<Field> fields,
                             ParquetOptions options, table::PendingFiles& pending)
    : context_(context),
      fields_(std::move(fields)),

      options_(std::move(options)),
      pending_(pending),
      parquet_(FindParquet(context)) {
  std::vector<Field> stored = fields_;
  table::EditEachField(stored, [](Field& field) { field.name = field.StoredName(); });
  stored_types_ = ToDuck(stored);
  dd::CopyInfo info;
  info.options["compression"] = {Value(options_.codec)};
  if (auto ids = FieldIds(stored); !ids.empty())
    info.options["field_ids"] = {Value::STRUCT(std::move(ids))};
  info.options["write_bloom_filter"] = {Value::BOOLEAN(false)};
  dd::CopyFunctionBindInput input(info);
  dd::vector<Identifier> names;
  for (const Field& field : stored) names.emplace_back(field.name);
  settings_ = parquet_.copy_to_bind(context, input, names, stored_types_);

  // The writer marks a column as required when statistics say that it has no nulls.
  std::vector<dd::BaseStatistics> stats;
  stats.reserve(fields_.size());
  dd::vector<dd::optional_ptr<dd::BaseStatistics>> columns;
  for (size_t i = 0; i < fields_.size(); ++i) {
    columns.emplace_back(stats.emplace_back(dd::BaseStatistics::CreateUnknown(stored_types_[i])));
    if (fields_[i].required) stats.back().Set(dd::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  }
  dd::CopyToPropagateStatsInput propagate{context, *settings_, columns};
  parquet_.copy_to_propagate_statistics(propagate);
}

ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::Stream::Append(DataChunk& rows) {
  rows_.Append(writer_.context_, rows);
  if (rows_.IsFull(writer_.options_)) Flush();
}

void ParquetWriter::Stream::Flush() { writer_.Write(rows_.Take()); }

void ParquetWriter::Write(RowGroup rows) {
  constexpr size_t kMostQueued = 8;
  if (!rows) return;
  std::vector<RowGroup> alone;
  std::vector<RowGroup>& groups = options_.in_order ? queued_ : alone;
  groups.push_back(std::move(rows));
  // With one thread feeding us, encoding several at once is what keeps the others busy.
  const size_t per_file = options_.file_bytes / kRowGroupBytes;
  if (!options_.in_order ||
      groups.size() >= std::min({ThreadCount(context_), kMostQueued, per_file})) {
    WriteTogether(std::exchange(groups, {}));
  }
}

std::shared_ptr<ParquetWriter::OpenFile> ParquetWriter::Acquire() {
  const std::scoped_lock lock(mutex_);
  if (!current_) {
    auto open = std::make_shared<OpenFile>();
    open->file.path = pending_.Track(storage::JoinPath(options_.folder, RandomUuid() + ".parquet"));
    open->state =
        parquet_.copy_to_initialize_global(context_, *settings_, kStorePrefix + open->file.path);
    parquet_.copy_to_get_written_statistics(context_, *settings_, *open->state, open->written);
    current_ = std::move(open);
  }
  ++current_->users;
  return current_;
}

void ParquetWriter::WriteTogether(std::vector<RowGroup> groups) {
  const std::shared_ptr<OpenFile> open = Acquire();
  std::vector<StatsById> stats(groups.size());
  std::vector<dd::unique_ptr<dd::PreparedBatchData>> encoded(groups.size());
  const auto encode = [&](size_t group) {
    for (const DataChunk& chunk : groups[group]->Chunks()) {
      for (size_t i = 0; i < fields_.size(); ++i)
        MeasureAndCheck(chunk.data[i], fields_[i], stats[group]);
    }
    encoded[group] =
        parquet_.prepare_batch(context_, *settings_, *open->state, std::move(groups[group]));
  };
  groups.size() == 1 ? encode(0) : ParallelFor(context_, groups.size(), encode);
  for (const auto& batch : encoded)
    parquet_.flush_batch(context_, *settings_, *open->state, *batch);

  std::unique_lock lock(mutex_);
  for (const StatsById& of_group : stats) {
    for (const auto& [id, column] : of_group) MergeStats(open->file.stats[id], column);
  }
  if (open == current_ &&
      std::cmp_greater_equal(parquet_.file_size_bytes(*open->state), options_.file_bytes)) {
    current_.reset();
  }
  const bool last_user_of_full_file = --open->users == 0 && open != current_;
  lock.unlock();
  if (last_user_of_full_file) Close(*open);
}

void ParquetWriter::Close(OpenFile& open) {
  parquet_.copy_to_finalize(context_, *settings_, *open.state);
  open.file.row_count = static_cast<int64_t>(open.written.row_count);
  open.file.size_bytes = static_cast<int64_t>(open.written.file_size_bytes);
  const std::scoped_lock lock(mutex_);
  closed_.push_back(std::move(open.file));
}

std::vector<table::DataFile> ParquetWriter::Finish() {
  if (!queued_.empty()) WriteTogether(std::exchange(queued_, {}));
  if (const auto last = std::exchange(current_, nullptr)) Close(*last);
  return std::move(closed_);
}

}  // namespace tarn::bridge
