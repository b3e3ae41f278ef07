#include "engine/write/table_writer.h"

#include "engine/duck/query/parallel.h"
#include "engine/duck/types/types.h"

namespace tarn::engine {
namespace {

constexpr size_t kMaxOpenFiles = 64;

// A column that has no type has no values to store.
bool IsTyped(const table::Field& column) { return column.type.id != table::TypeId::kUnknown; }

std::vector<table::Field> Typed(std::vector<table::Field> columns) {
  std::erase_if(columns, std::not_fn(IsTyped));
  return columns;
}

void Pick(const DataChunk& rows, std::span<const size_t> positions, DataChunk& picked) {
  for (const size_t i : positions) picked.data.push_back(Vector::Ref(rows.data[i]));
  picked.CheckCardinality(rows.size());
}

}  // namespace

std::vector<table::Field> WithLineage(const table::TableDefinition& table,
                                      std::vector<table::Field> columns) {
  const std::optional<table::Lineage>& lineage = table.lineage();
  if (!lineage || !lineage->is_kept) return columns;
  for (table::Field field : {lineage->row_id, lineage->last_updated}) {
    // Readers find a lineage column by id, so it can be renamed if a user's column has its name.
    while (table::FindField(columns, field.name)) field.name += "_";
    columns.push_back(std::move(field));
  }
  return columns;
}

TableWriter::TableWriter(ClientContext& context, const table::TableDefinition& table,
                         const std::vector<table::Field>& columns, table::PendingFiles& pending,
                         const Options& options)
    : context_(context),
      spec_(table.spec()),
      pending_(pending),
      types_(duck::ToDuck(columns)),
      partitioner_(table, Typed(columns)) {
  table.CheckWritable();
  const table::Settings& settings = table.settings();
  options_ = {.folder = options.folder.value_or(settings.data_folder),
              .codec = settings.codec,
              .packs_deltas = settings.packs_deltas,
              .file_bytes = settings.file_bytes,
              .in_order = options.in_order,
              .shredding = settings.shredding};
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!IsTyped(columns[i])) continue;
    if (settings.stores_partition_columns ||
        std::ranges::count(spec_->fields, columns[i].id, &table::PartitionField::source_id) == 0) {
      stored_positions_.push_back(typed_positions_.size());
      stored_.push_back(columns[i]);
    }
    typed_positions_.push_back(i);
  }
}

void TableWriter::Stream::Append(DataChunk& rows) {
  if (rows.size() == 0) return;
  DataChunk typed;
  Pick(rows, writer_.typed_positions_, typed);
  if (writer_.spec_->fields.empty()) {
    if (!unpartitioned_) unpartitioned_.emplace(*writer_.WriterFor(0, false));
    return unpartitioned_->Append(typed);
  }
  writer_.Scatter(typed, 0, cache_, buckets_);
  for (Bucket& bucket : buckets_) {
    if (bucket.partition == kMixed || !bucket.rows.IsFull(writer_.context_, writer_.options_))
      continue;
    if (duck::ParquetWriter* file = writer_.WriterFor(bucket.partition.value(), true)) {
      file->Write(writer_.Stored(bucket.rows.Take()));
      bucket.partition.reset();
    }
  }
}

void TableWriter::Stream::Flush() {
  if (unpartitioned_) return unpartitioned_->Flush();
  const std::scoped_lock lock(writer_.mutex_);
  for (size_t i = 0; i < buckets_.size(); ++i) {
    buckets_[i].rows.Unpin();
    if (buckets_[i].partition) writer_.waiting_[i].push_back(std::exchange(buckets_[i], {}));
  }
}

void TableWriter::Scatter(DataChunk& rows, uint32_t shift, Partitioner::Cache& cache,
                          Buckets& buckets) {
  std::vector<uint32_t> numbers;
  partitioner_.Number(rows, cache, numbers);
  std::array<std::vector<dd::sel_t>, 1 << kBucketBits> selected;
  for (dd::sel_t row = 0; row < numbers.size(); ++row) {
    const size_t index = (numbers[row] >> shift) % buckets.size();
    std::optional<uint32_t>& partition = buckets[index].partition;
    partition = partition.value_or(numbers[row]) == numbers[row] ? numbers[row] : kMixed;
    selected[index].push_back(row);
  }
  for (size_t i = 0; i < buckets.size(); ++i) {
    if (selected[i].empty()) continue;
    const SelectionVector selection(selected[i].data(), selected[i].size());
    DataChunk part;
    for (const Vector& column : rows.data)
      part.data.emplace_back(column, selection, selected[i].size());
    part.CheckCardinality(selected[i].size());
    buckets[i].rows.Append(context_, part);
  }
}

// Drops the partition columns that the files do not store. Buffered rows keep those columns until
// they are written, since a bucket may have to be split again.
duck::RowGroup TableWriter::Stored(duck::RowGroup rows) const {
  if (stored_positions_.size() == typed_positions_.size()) return rows;
  duck::RowBuffer buffer;
  for (const DataChunk& chunk : rows->Chunks()) {
    DataChunk stored;
    Pick(chunk, stored_positions_, stored);
    buffer.Append(context_, stored);
  }
  return buffer.Take();
}

duck::ParquetWriter* TableWriter::WriterFor(uint32_t partition, bool if_few_are_open) {
  const std::scoped_lock lock(mutex_);
  if (!open_.contains(partition)) {
    if (if_few_are_open && open_.size() >= kMaxOpenFiles) return nullptr;
    open_.emplace(partition,
                  std::make_unique<duck::ParquetWriter>(context_, stored_, options_, pending_));
  }
  return open_[partition].get();
}

// Splits the rows by the next bits of their partitions' numbers, until one partition is left.
void TableWriter::WriteOut(std::vector<Bucket> buckets, uint32_t shift) {
  if (buckets.empty()) return;
  const auto for_each_chunk = [&](const auto& visit) {
    for (Bucket& bucket : buckets) {
      const auto rows = bucket.rows.Take();
      for (DataChunk& chunk : rows->Chunks()) visit(chunk);
    }
  };
  const uint32_t first = buckets.front().partition.value();
  if (first != kMixed &&
      std::ranges::count(buckets, first, &Bucket::partition) == std::ssize(buckets)) {
    duck::ParquetWriter::Stream stream(*WriterFor(first, false));
    for_each_chunk([&](DataChunk& chunk) {
      DataChunk stored;
      Pick(chunk, stored_positions_, stored);
      stream.Append(stored);
    });
    stream.Flush();
    Close(first);
    return;
  }
  Buckets parts;
  Partitioner::Cache cache;
  for_each_chunk([&](DataChunk& chunk) { Scatter(chunk, shift, cache, parts); });
  for (Bucket& part : parts) part.rows.Unpin();
  for (Bucket& part : parts) {
    if (context_.IsInterrupted()) throw dd::InterruptException();
    std::vector<Bucket> one;
    if (part.partition) one.push_back(std::move(part));
    WriteOut(std::move(one), shift + kBucketBits);
  }
}

void TableWriter::Close(uint32_t partition) {
  std::unique_lock lock(mutex_);
  const auto writer = std::move(open_.extract(partition).mapped());
  lock.unlock();
  std::vector<table::DataFile> files = writer->Finish();
  lock.lock();
  for (table::DataFile& file : files) {
    file.spec = spec_;
    if (!spec_->fields.empty()) file.partition = partitioner_.PartitionOf(partition);
    files_.push_back(std::move(file));
  }
}

std::vector<table::DataFile> TableWriter::Finish() {
  if (!spec_->fields.empty()) {
    duck::ParallelFor(context_, waiting_.size(),
                      [&](size_t i) { WriteOut(std::move(waiting_[i]), kBucketBits); });
  }
  while (!open_.empty()) Close(open_.begin()->first);
  return std::move(files_);
}

}  // namespace tarn::engine
