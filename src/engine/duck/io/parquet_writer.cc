#include "engine/duck/io/parquet_writer.h"
#include "engine/duck/types/wide_rows.h"

#include "base/error.h"
#include "base/ids.h"
#include "base/legacy_calendar.h"
#include "engine/duck/memory.h"
#include "engine/duck/query/parallel.h"
#include "engine/duck/types/types.h"
#include "io/storage/path.h"

namespace tarn::duck {
namespace {

using table::Field;
using table::TypeId;

// DuckDB would write a `fixed` column with a variable length, and an `unknown` column with a type.
void RefuseUnwritable(const Field& field) {
  if (field.type.id != TypeId::kFixed && field.type.id != TypeId::kUnknown) return;
  Fail(sqlstate::kUnsupported, "Column '{}' has the type {}, which cannot be written", field.name,
       field.type.id == TypeId::kFixed ? "fixed" : "unknown");
}

// `rows` is a RowBuffer or a ParquetFile::GroupBuilder.
bool FillsRowGroup(ClientContext& context, const auto& rows, const ParquetOptions& options) {
  // Very few rows in a group would make the footer large, if the target size of a file is small.
  constexpr idx_t kMinRows = STANDARD_VECTOR_SIZE / 8;
  return rows.row_count() >= kRowGroupRows || rows.raw_bytes() >= RowGroupBytes(context) ||
         (rows.row_count() >= kMinRows &&
          std::cmp_greater_equal(rows.raw_bytes(), options.file_bytes));
}

}  // namespace

idx_t RowGroupBytes(ClientContext& context) {
  constexpr idx_t kMinBytes = idx_t{2} << 20;
  constexpr idx_t kMaxBytes = idx_t{32} << 20;
  return std::clamp(MemoryLimit(context) / 16 / ThreadCount(context), kMinBytes, kMaxBytes);
}

// Spark 3 refuses dates before 1582 and instants before 1900 in a file that does not declare its
// calendar. Spark learns the calendar only from the Spark version key.
std::map<std::string, std::string> FooterMetadata(const std::vector<Field>& fields) {
  bool has_calendar = false;
  table::ForEachField(fields, [&](const Field& field) {
    has_calendar |= field.type.id == TypeId::kDate || field.type.id == TypeId::kTimestampTz ||
                    field.type.id == TypeId::kVariant;
  });
  if (!has_calendar) return {};
  return {{std::string(kSparkVersionKey), std::string(kGregorianSparkVersion)}};
}

void RowBuffer::Append(ClientContext& context, DataChunk& rows) {
  if (rows.size() == 0) return;
  if (!rows_) {
    rows_ = dd::make_uniq<dd::ColumnDataCollection>(context, rows.GetTypes());
    append_ = std::make_unique<dd::ColumnDataAppendState>();
    rows_->InitializeAppend(*append_);
  }
  AppendInSmallChunks(context, rows, *rows_, append_.get());
}

bool RowBuffer::IsFull(ClientContext& context, const ParquetOptions& options) const {
  return FillsRowGroup(context, *this, options);
}

RowGroup RowBuffer::Take() {
  Unpin();
  return std::move(rows_);
}

struct ParquetWriter::OpenFile {
  std::unique_ptr<ParquetFile> parquet;
  table::DataFile file;
  int users = 0;
};

ParquetWriter::ParquetWriter(ClientContext& context, std::vector<Field> fields,
                             ParquetOptions options, table::PendingFiles& pending)
    : context_(context),
      fields_(std::move(fields)),
      options_(std::move(options)),
      pending_(pending),
      spec_{.store = pending.store(),
            .fields = fields_,
            .codec = options_.codec,
            .packs_deltas = options_.packs_deltas,
            .shredding = options_.shredding},
      is_flat_(IsFlat(spec_)) {
  table::ForEachField(fields_, RefuseUnwritable);
}

ParquetWriter::~ParquetWriter() = default;

void ParquetWriter::Stream::Append(DataChunk& rows) {
  if (rows.size() == 0) return;
  if (!group_ && buffered_.empty() && !writer_.options_.in_order) {
    file_ = writer_.Acquire(nullptr);
    if (file_) group_ = file_->parquet->NewGroup();
  }
  group_ ? group_->Append(rows) : buffered_.Append(writer_.context_, rows);
  if (group_ ? FillsRowGroup(writer_.context_, *group_, writer_.options_)
             : buffered_.IsFull(writer_.context_, writer_.options_))
    Flush();
}

void ParquetWriter::Stream::Flush() {
  if (!group_) return writer_.Write(buffered_.Take());
  const StatsById stats = group_->Encode();
  std::exchange(group_, nullptr)->Write();
  writer_.Release(*std::exchange(file_, nullptr), {&stats, 1});
}

void ParquetWriter::Write(RowGroup rows) {
  constexpr size_t kMaxQueued = 8;
  if (!rows) return;
  std::vector<RowGroup> alone;
  std::vector<RowGroup>& groups = options_.in_order ? queued_ : alone;
  groups.push_back(std::move(rows));
  // In-order row groups all come from one thread, so several are queued and encoded in parallel to
  // keep the other threads busy.
  const size_t per_file = options_.file_bytes / RowGroupBytes(context_);
  if (!options_.in_order ||
      groups.size() >= std::min({ThreadCount(context_), kMaxQueued, per_file})) {
    WriteTogether(std::exchange(groups, {}));
  }
}

std::shared_ptr<ParquetWriter::OpenFile> ParquetWriter::Acquire(
    const dd::ColumnDataCollection* first_rows) {
  const std::scoped_lock lock(mutex_);
  if (!current_) {
    if (!is_flat_ && first_rows == nullptr) return nullptr;
    auto open = std::make_shared<OpenFile>();
    const std::string& path = open->file.path = pending_.Track(
        options_.path.value_or(storage::JoinPath(options_.folder, RandomUuid() + ".parquet")));
    open->parquet = is_flat_ ? OpenFlatFile(context_, spec_, path)
                             : OpenNestedFile(context_, spec_, path, *first_rows);
    current_ = std::move(open);
  }
  ++current_->users;
  return current_;
}

void ParquetWriter::WriteTogether(std::vector<RowGroup> groups) {
  const std::shared_ptr<OpenFile> open = Acquire(groups.front().get());
  std::vector<StatsById> stats(groups.size());
  std::vector<std::unique_ptr<ParquetFile::GroupBuilder>> builders(groups.size());
  const auto encode = [&](size_t i) {
    builders[i] = open->parquet->NewGroup();
    builders[i]->AppendAll(std::move(groups[i]));
    stats[i] = builders[i]->Encode();
  };
  groups.size() == 1 ? encode(0) : ParallelFor(context_, groups.size(), encode);
  for (const auto& builder : builders) builder->Write();
  Release(*open, stats);
}

void ParquetWriter::Release(OpenFile& open, std::span<const StatsById> added) {
  std::unique_lock lock(mutex_);
  for (const StatsById& of_group : added) {
    for (const auto& [id, column] : of_group) MergeStats(open.file.stats[id], column);
  }
  if (&open == current_.get() && open.parquet->size_bytes() >= options_.file_bytes)
    current_.reset();
  const bool last_user_of_full_file = --open.users == 0 && &open != current_.get();
  lock.unlock();
  if (last_user_of_full_file) Close(open);
}

void ParquetWriter::Close(OpenFile& open) {
  open.parquet->Finish(open.file);
  const std::scoped_lock lock(mutex_);
  closed_.push_back(std::move(open.file));
}

std::vector<table::DataFile> ParquetWriter::Finish() {
  if (!queued_.empty()) WriteTogether(std::exchange(queued_, {}));
  if (options_.path && !current_) {
    const dd::ColumnDataCollection no_rows(context_, ToDuck(fields_));
    Acquire(&no_rows);
  }
  if (const auto last = std::exchange(current_, nullptr)) Close(*last);
  return std::move(closed_);
}

}  // namespace tarn::duck
