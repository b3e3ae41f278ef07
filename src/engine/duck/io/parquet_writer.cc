#include "engine/duck/io/parquet_writer.h"

#include "base/error.h"
#include "base/ids.h"
#include "base/legacy_calendar.h"
#include "base/text.h"
#include "engine/duck/io/file_system.h"
#include "engine/duck/query/parallel.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/layout.h"
#include "io/storage/path.h"

namespace tarn::duck {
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

// DuckDB would write a `fixed` column with a variable length, and an `unknown` column with a type.
void RefuseUnwritable(const Field& field) {
  if (field.type.id != TypeId::kFixed && field.type.id != TypeId::kUnknown) return;
  Fail(sqlstate::kUnsupported, "Column '{}' has the type {}, which cannot be written", field.name,
       field.type.id == TypeId::kFixed ? "fixed" : "unknown");
}

// Builds DuckDB's field_ids option. Columns that hold variants get their ids from FileLayout.
dd::child_list_t<Value> FieldIds(const std::vector<Field>& fields) {
  dd::child_list_t<Value> ids;
  for (const Field& field : fields) {
    if (field.type.has_variant()) continue;
    dd::child_list_t<Value> inner = FieldIds(field.type.children);
    if (const auto id = field.ParquetId())
      inner.emplace_back("__duckdb_field_id", Value::INTEGER(*id));
    if (!inner.empty()) ids.emplace_back(Identifier(field.name), Value::STRUCT(std::move(inner)));
  }
  return ids;
}

// Spark 3 refuses dates before 1582 and instants before 1900 in a file that does not declare its
// calendar. Spark learns the calendar only from the Spark version key.
void DeclareCalendar(const std::vector<Field>& fields, dd::CopyInfo& info) {
  bool has_calendar = false;
  table::ForEachField(fields, [&](const Field& field) {
    has_calendar |= field.type.id == TypeId::kDate || field.type.id == TypeId::kTimestampTz ||
                    field.type.id == TypeId::kVariant;
  });
  if (!has_calendar) return;
  info.options["kv_metadata"] = {Value::STRUCT(
      {{Identifier(std::string(kSparkVersionKey)), Value(std::string(kGregorianSparkVersion))}})};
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
  FileLayout layout;
  dd::unique_ptr<dd::FunctionData> settings;
  table::DataFile file;
  dd::CopyFunctionFileStatistics written;
  dd::unique_ptr<dd::GlobalFunctionData> state;
  int users = 0;
};

ParquetWriter::ParquetWriter(ClientContext& context, std::vector<Field> fields,
                             ParquetOptions options, table::PendingFiles& pending)
    : context_(context),
      fields_(std::move(fields)),
      stored_(fields_),
      options_(std::move(options)),
      pending_(pending),
      parquet_(FindParquet(context)),
      has_variants_(std::ranges::any_of(fields_, &table::Type::has_variant, &Field::type)) {
  table::ForEachField(fields_, RefuseUnwritable);
  table::EditEachField(stored_, [](Field& field) { field.name = field.StoredName(); });
}

std::shared_ptr<ParquetWriter::OpenFile> ParquetWriter::Open(
    const dd::ColumnDataCollection& first_rows) {
  auto open = std::make_shared<OpenFile>(FileLayout(stored_, options_.shredding, first_rows));
  dd::vector<Identifier> names;
  Types types;
  // The writer marks a column as required when statistics say that it has no nulls.
  std::vector<dd::BaseStatistics> stats;
  for (const auto& [name, type] : open->layout.columns()) {
    names.push_back(name);
    types.push_back(type);
    stats.push_back(dd::BaseStatistics::CreateUnknown(type));
    const auto field = std::ranges::find(stored_, name.GetIdentifierName(), &Field::name);
    if (field != stored_.end() && field->required)
      stats.back().Set(dd::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  }

  dd::CopyInfo info;
  info.options["compression"] = {Value(options_.codec)};
  // The default level takes twice as long, for files that are a few percent smaller.
  if (EqualsFolded(options_.codec, "zstd")) info.options["compression_level"] = {Value::BIGINT(1)};
  if (auto ids = FieldIds(stored_); !ids.empty())
    info.options["field_ids"] = {Value::STRUCT(std::move(ids))};
  DeclareCalendar(stored_, info);
  info.options["write_bloom_filter"] = {Value::BOOLEAN(false)};
  // By default a page is a whole column of a row group, and long values then outgrow the cache.
  info.options["data_page_size_limit"] = {Value::UBIGINT(uint64_t{1} << 20)};
  dd::CopyFunctionBindInput input(info);
  open->settings = parquet_.copy_to_bind(context_, input, names, types);
  const dd::vector<dd::optional_ptr<dd::BaseStatistics>> columns(stats.begin(), stats.end());
  dd::CopyToPropagateStatsInput propagate{context_, *open->settings, columns};
  parquet_.copy_to_propagate_statistics(propagate);

  open->file.path = pending_.Track(
      options_.path.value_or(storage::JoinPath(options_.folder, RandomUuid() + ".parquet")));
  open->state =
      parquet_.copy_to_initialize_global(context_, *open->settings, kStorePrefix + open->file.path);
  parquet_.copy_to_get_written_statistics(context_, *open->settings, *open->state, open->written);
  return open;
}

ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::Stream::Append(DataChunk& rows) {
  if (rows.size() == 0) return;
  if (rows_.empty()) split_for_ = writer_.AcquireForSplitting();
  if (split_for_) {
    rows.Flatten();
    writer_.Measure(rows, stats_);
    writer_.Split(*split_for_, rows, rows_);
  } else {
    rows_.Append(writer_.context_, rows);
  }
  if (rows_.IsFull(writer_.options_)) Flush();
}

void ParquetWriter::Stream::Flush() {
  const std::shared_ptr<OpenFile> open = std::exchange(split_for_, nullptr);
  if (!open) return writer_.Write(rows_.Take());
  const auto encoded =
      writer_.parquet_.prepare_batch(writer_.context_, *open->settings, *open->state, rows_.Take());
  writer_.parquet_.flush_batch(writer_.context_, *open->settings, *open->state, *encoded);
  writer_.Release(*open, std::array{std::exchange(stats_, {})});
}

void ParquetWriter::Write(RowGroup rows) {
  constexpr size_t kMaxQueued = 8;
  if (!rows) return;
  std::vector<RowGroup> alone;
  std::vector<RowGroup>& groups = options_.in_order ? queued_ : alone;
  groups.push_back(std::move(rows));
  // In-order row groups all come from one thread, so several are queued and encoded in parallel to
  // keep the other threads busy.
  const size_t per_file = options_.file_bytes / kRowGroupBytes;
  if (!options_.in_order ||
      groups.size() >= std::min({ThreadCount(context_), kMaxQueued, per_file})) {
    WriteTogether(std::exchange(groups, {}));
  }
}

std::shared_ptr<ParquetWriter::OpenFile> ParquetWriter::Acquire(
    const dd::ColumnDataCollection& rows) {
  const std::scoped_lock lock(mutex_);
  if (!current_) current_ = Open(rows);
  ++current_->users;
  return current_;
}

std::shared_ptr<ParquetWriter::OpenFile> ParquetWriter::AcquireForSplitting() {
  // Nested vectors may hold values that belong to no row, until a RowBuffer has copied them.
  if (!has_variants_ || options_.in_order ||
      std::ranges::any_of(fields_, &table::Type::is_nested, &Field::type)) {
    return nullptr;
  }
  const std::scoped_lock lock(mutex_);
  if (current_) ++current_->users;
  return current_;
}

void ParquetWriter::Measure(const DataChunk& rows, StatsById& stats) const {
  for (size_t i = 0; i < fields_.size(); ++i) MeasureAndCheck(rows.data[i], fields_[i], stats);
}

void ParquetWriter::Split(const OpenFile& open, const DataChunk& rows, RowBuffer& buffer) const {
  DataChunk split;
  open.layout.Split(rows, split);
  buffer.Append(context_, split);
}

RowGroup ParquetWriter::Split(const OpenFile& open, RowGroup rows) const {
  if (!has_variants_) return rows;
  RowBuffer buffer;
  for (const DataChunk& chunk : rows->Chunks()) Split(open, chunk, buffer);
  return buffer.Take();
}

void ParquetWriter::WriteTogether(std::vector<RowGroup> groups) {
  const std::shared_ptr<OpenFile> open = Acquire(*groups.front());
  std::vector<StatsById> stats(groups.size());
  std::vector<dd::unique_ptr<dd::PreparedBatchData>> encoded(groups.size());
  const auto encode = [&](size_t group) {
    for (const DataChunk& chunk : groups[group]->Chunks()) Measure(chunk, stats[group]);
    encoded[group] = parquet_.prepare_batch(context_, *open->settings, *open->state,
                                            Split(*open, std::move(groups[group])));
  };
  groups.size() == 1 ? encode(0) : ParallelFor(context_, groups.size(), encode);
  for (const auto& batch : encoded)
    parquet_.flush_batch(context_, *open->settings, *open->state, *batch);
  Release(*open, stats);
}

void ParquetWriter::Release(OpenFile& open, std::span<const StatsById> added) {
  std::unique_lock lock(mutex_);
  for (const StatsById& of_group : added) {
    for (const auto& [id, column] : of_group) MergeStats(open.file.stats[id], column);
  }
  if (&open == current_.get() &&
      std::cmp_greater_equal(parquet_.file_size_bytes(*open.state), options_.file_bytes)) {
    current_.reset();
  }
  const bool last_user_of_full_file = --open.users == 0 && &open != current_.get();
  lock.unlock();
  if (last_user_of_full_file) Close(open);
}

void ParquetWriter::Close(OpenFile& open) {
  const auto finish = [&] { parquet_.copy_to_finalize(context_, *open.settings, *open.state); };
  const auto regroup = [&](parquet::Node& root) {
    open.layout.Regroup(root);
    return true;
  };
  if (!has_variants_) finish();
  const int64_t growth = has_variants_ ? FinishWithSchema(open.file.path, regroup, finish) : 0;
  open.file.row_count = static_cast<int64_t>(open.written.row_count);
  open.file.size_bytes = static_cast<int64_t>(open.written.file_size_bytes) + growth;
  const std::scoped_lock lock(mutex_);
  closed_.push_back(std::move(open.file));
}

std::vector<table::DataFile> ParquetWriter::Finish() {
  if (!queued_.empty()) WriteTogether(std::exchange(queued_, {}));
  if (options_.path && !current_)
    current_ = Open(dd::ColumnDataCollection(context_, ToDuck(fields_)));
  if (const auto last = std::exchange(current_, nullptr)) Close(*last);
  return std::move(closed_);
}

}  // namespace tarn::duck
