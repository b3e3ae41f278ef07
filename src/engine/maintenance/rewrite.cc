#include "engine/maintenance/rewrite.h"

#include "base/error.h"
#include "base/text.h"
#include "catalog/replica_record.h"
#include "encoding/parquet/columns.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/parallel.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/transforms.h"
#include "engine/scan/columns.h"
#include "engine/scan/scan.h"
#include "engine/write/change_writer.h"
#include "format/table/history/change_plan.h"
#include "format/table/schema/alter.h"

namespace tarn::engine {
namespace {

using Files = std::vector<table::LiveFilePtr>;
using FilesByPartition = std::map<std::string, Files>;

FilesByPartition ByPartition(const Files& files) {
  FilesByPartition groups;
  for (const table::LiveFilePtr& file : files) {
    groups[table::PartitionKey(file->spec.get(), file->partition)].push_back(file);
  }
  return groups;
}

void KeepMatching(ClientContext& context, const table::TablePtr& table, const std::string& alias,
                  ParsedExpr where, Files& files) {
  const ScanSpecPtr scan = ScanToEdit(context, table);
  QueryNodePtr query =
      duck::Select(duck::ListOf(duck::Column(kTagColumn)), ScanRef(scan, alias), std::move(where));
  query->AddDistinct();
  std::mutex mutex;
  std::set<std::string> paths;
  duck::Drain(context, std::move(query), [&](DataChunk& rows) {
    const std::scoped_lock lock(mutex);
    for (const auto& tag : rows.data[0].Values<int32_t>()) {
      paths.insert(scan->tags->FileOf(tag.GetValue())->path);
    }
  });
  std::erase_if(files, [&](const table::LiveFilePtr& file) { return !paths.contains(file->path); });
}

// A table that has no sort order is sorted by its key, since AUTO CDC looks rows up by key.
std::vector<table::SortField> OrderOf(const table::TableDefinition& table) {
  std::vector<table::SortField> order = table.sort_order().fields;
  if (order.empty()) {
    for (const int id : table.schema().key_ids) order.push_back({id});
  }
  return order;
}

dd::OrderByNode OrderBy(const table::SortField& field, const std::vector<table::Field>& columns) {
  const std::vector<size_t> path = table::PathTo(columns, field.source_id);
  if (path.empty())
    Fail(sqlstate::kUnsupported,
         "The table's sort order has a field that is not based on exactly one of its columns");
  ParsedExpr value = duck::Column(Format("c{}", path[0]));
  for (const size_t child : std::span(path).subspan(1))
    value = duck::FieldAt(std::move(value), child);
  return {field.descending ? dd::OrderType::DESCENDING : dd::OrderType::ASCENDING,
          field.nulls_first ? dd::OrderByNullType::NULLS_FIRST : dd::OrderByNullType::NULLS_LAST,
          duck::TransformExpr(field.transform, std::move(value))};
}

// How strictly a compaction orders its rows.
enum class RowOrder : uint8_t {
  kWholeFiles,
  // Each row group has one range of keys, but the groups come in any order. That is all that
  // statistics and the key index need, and it lets every thread encode its own groups.
  kRowGroups,
};

// Gives each of a query's ordered batches of rows its own row group, unless the batch is small.
class RowGroupSink final : public duck::Sink {
 public:
  explicit RowGroupSink(TableWriter& writer) : writer_(writer) {}

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Batches>(writer_); }
  Order order() const override { return Order::kArrival; }

 private:
  struct Batches final : Local {
    explicit Batches(TableWriter& writer) : stream(writer) {}

    void Consume(DataChunk& rows, duck::Arrival first) override {
      if (std::exchange(batch, first.batch) != first.batch && row_count >= duck::kRowGroupRows / 4)
        Finish();
      stream.Append(rows);
      row_count += rows.size();
    }
    void Finish() override {
      stream.Flush();
      row_count = 0;
    }

    TableWriter::Stream stream;
    uint64_t batch = 0;
    idx_t row_count = 0;
  };

  TableWriter& writer_;
};

std::vector<table::DataFile> CopyRows(ClientContext& context, const table::TableDefinition& table,
                                      std::span<const table::FileRows> rows, RowOrder row_order,
                                      std::span<const table::SortField> sorted_by,
                                      table::PendingFiles& pending) {
  const std::vector<table::Field> columns = StoredColumns(table);
  QueryNodePtr query = StoredRows(context, table, columns, rows, LineageExtras(table, false));
  auto order = dd::make_uniq<dd::OrderModifier>();
  for (const table::SortField& field : sorted_by) order->orders.push_back(OrderBy(field, columns));
  if (!sorted_by.empty()) query->modifiers.push_back(std::move(order));
  const bool is_strict = row_order == RowOrder::kWholeFiles;
  TableWriter writer(context, table, WithLineage(table, columns), pending, {.in_order = is_strict});
  duck::WriteSink strict_sink(writer, duck::Sink::Order::kStrict);
  RowGroupSink row_group_sink(writer);
  duck::Drain(context, std::move(query),
              is_strict ? static_cast<duck::Sink&>(strict_sink) : row_group_sink);
  return writer.Finish();
}

std::vector<table::DataFile> CopyInOrder(ClientContext& context,
                                         const table::TableDefinition& table,
                                         std::span<const table::FileRows> rows, RowOrder row_order,
                                         table::PendingFiles& pending) {
  const std::vector<table::SortField> order = OrderOf(table);
  // The row groups of one file keep the ranges that they have.
  if (order.empty() || (row_order == RowOrder::kRowGroups && rows.size() == 1))
    return CopyRows(context, table, rows, row_order, {}, pending);
  try {
    table::PendingFiles attempt(pending.store());
    std::vector<table::DataFile> files = CopyRows(context, table, rows, row_order, order, attempt);
    pending.Take(attempt);
    for (table::DataFile& file : files) {
      if (!table.sort_order().fields.empty()) file.sort_order_id = table.sort_order().id;
    }
    return files;
  } catch (const std::exception& error) {
    // DuckDB's sort spills, but it holds 2,048 rows at a time however wide they are.
    if (duck::Translate(error).sqlstate() != sqlstate::kOutOfMemory) throw;
  }
  duck::EnvironmentOf(context).Warn(
      Format("The rows of {} were not sorted, because they are too wide for the memory limit.",
             table.name()));
  return CopyRows(context, table, rows, row_order, {}, pending);
}

using Batch = std::vector<table::FileRows>;

// Splits the files into batches. A batch is sorted as a whole, so its size bounds what may spill.
std::vector<Batch> Batches(const table::Table& table, const FilesByPartition& groups, int workers) {
  const int64_t file_bytes = std::min(table.settings().file_bytes, INT64_MAX / 2);
  const int64_t batch_bytes = std::max(int64_t{1} << 30, 2 * file_bytes);
  int64_t total = 0;
  for (const auto& [key, files] : groups) {
    for (const table::LiveFilePtr& file : files) total += file->size_bytes;
  }
  // Workers get whole partitions, since splitting a partition would leave its files less well
  // sorted.
  const int64_t share_bytes = std::min(batch_bytes, total / workers + 1);
  std::vector<Batch> batches(1);
  int64_t bytes = 0;
  const auto end_batch = [&] {
    batches.emplace_back();
    bytes = 0;
  };
  for (const auto& [key, files] : groups) {
    int64_t of_partition = 0;
    for (const table::LiveFilePtr& file : files) {
      batches.back().push_back({file});
      bytes += file->size_bytes;
      of_partition = std::min(bytes, of_partition + file->size_bytes);
      if (of_partition >= batch_bytes) end_batch();
    }
    if (bytes >= share_bytes) end_batch();
  }
  if (batches.back().empty()) batches.pop_back();
  return batches;
}

table::Change Compact(ClientContext& context, const table::Table& table,
                      const FilesByPartition& groups, RowOrder order,
                      table::PendingFiles& pending) {
  table.CheckWritable();
  const std::optional<Workers>& workers = WorkersOf(context);
  table::Change change{.intent = {.changes_rows = false}, .read = table::Predicate::False()};
  const auto add = [&](std::vector<table::DataFile> files) {
    std::ranges::move(files, std::back_inserter(change.files.added));
  };
  const std::string header = workers ? BeginTask(context, TaskKind::kCompact, table).bytes : "";
  std::vector<std::string> tasks;
  for (const Batch& batch : Batches(table, groups, workers ? workers->count : 1)) {
    for (const table::FileRows& rows : batch) change.files.removed.push_back(rows.file);
    if (workers) {
      tasks.push_back(header + Serialize(batch, order));
    } else {
      add(CopyInOrder(context, table, batch, order, pending));
    }
  }
  for (const std::string& reply : RunTasks(context, tasks, pending))
    add(Deserializer(reply).Next<std::vector<table::DataFile>>());
  return change;
}

// Returns the end of the files that fill a tier, or are smaller than those that do. `files` are in
// the order of their row counts. A tier's row counts are within a factor of four.
Files::const_iterator EndOfFullTiers(const Files& files) {
  constexpr int64_t kLowestTierRows = 1'024;
  auto end = files.begin();
  for (auto first = files.begin(), file = first; file != files.end(); ++file) {
    while ((*file)->row_count > 4 * std::max((*first)->row_count, kLowestTierRows)) ++first;
    // Files that hold a fair row group already scan well, and cost much to copy.
    const std::ptrdiff_t full =
        std::cmp_less((*first)->row_count, duck::kRowGroupRows / 4) ? 8 : 32;
    if (file - first + 1 >= full) end = file + 1;
  }
  return end;
}

// Picks the files of one partition that are due for a merge.
Files DueFiles(Files files, int64_t small_bytes) {
  // A file must lose this many rows to be rewritten for its deletes. Smaller files wait for their
  // tier to be merged, or else every commit would rewrite some of them.
  constexpr int64_t kMinDeletedRows = duck::kRowGroupRows / 10;
  Files worn;
  std::erase_if(files, [&](const table::LiveFilePtr& file) {
    const bool is_worn =
        file->deleted_count.value_or(0) >= std::max(file->row_count / 3, kMinDeletedRows);
    if (is_worn) worn.push_back(file);
    return is_worn || file->size_bytes >= small_bytes;
  });
  std::ranges::sort(files, {}, &table::DataFile::row_count);
  worn.insert(worn.end(), files.cbegin(), EndOfFullTiers(files));
  return worn;
}

// Whether the file stores a column that has been dropped, or identifies a column only by an earlier
// name.
bool HasFormerColumn(storage::ObjectStore& store, const table::DataFile& file,
                     const std::vector<table::Field>& fields) {
  if (file.format != table::kParquet) return true;  // other formats are not inspected
  std::set<std::optional<int>> ids;
  std::set<std::string> names;
  table::ForEachField(fields, [&](const table::Field& field) {
    ids.insert(field.ParquetId());
    names.insert(Lower(field.StoredName()));
  });
  // A table that gives its columns no ids finds them by name, whatever ids the file has.
  const bool goes_by_id = fields.front().ParquetId().has_value();
  return InFile(file.path, [&] {
    return std::ranges::any_of(parquet::ListFields(store.Open(file.path)), [&](const auto& stored) {
      return stored.id && goes_by_id ? !ids.contains(stored.id)
                                     : !names.contains(Lower(stored.name));
    });
  });
}

}  // namespace

std::string RunCompactTask(ClientContext& context, Task& task, table::PendingFiles& pending) {
  const auto batch = task.rest.Next<Batch>();
  return Serialize(CopyInOrder(context, *task.table, batch, task.rest.Next<RowOrder>(), pending));
}

Files FilesDueForMerge(const table::Table& table) {
  // A replica's copy makes a file of each range. Merging those would write the whole table again.
  constexpr int64_t kSmallInReplica = int64_t{8} << 20;
  int64_t small_bytes = table.settings().file_bytes / 4;
  if (table.properties().contains(catalog::kReplicaKey))
    small_bytes = std::min(small_bytes, kSmallInReplica);
  Files due;
  for (const auto& [key, files] : ByPartition(table::CurrentFiles(table, {})))
    std::ranges::move(DueFiles(files, small_bytes), std::back_inserter(due));
  return due;
}

table::Change MergeFiles(ClientContext& context, const table::Table& table, const Files& files,
                         table::PendingFiles& pending) {
  const bool is_loose = table.spec()->fields.empty() && table.sort_order().fields.empty() &&
                        !table.schema().key_ids.empty();
  return Compact(context, table, ByPartition(files),
                 is_loose ? RowOrder::kRowGroups : RowOrder::kWholeFiles, pending);
}

table::Change Optimize(ClientContext& context, const table::TablePtr& table,
                       const std::string& alias, ParsedExpr where, table::PendingFiles& pending) {
  Files files = table::CurrentFiles(*table, {});
  if (where) KeepMatching(context, table, alias, std::move(where), files);
  const int64_t small_bytes = table->settings().file_bytes / 4 * 3;
  const auto is_stale = [&](const table::LiveFilePtr& file) {
    const bool many_deletes =
        !file->deleted_count ||
        (*file->deleted_count > 0 && *file->deleted_count * 20 >= file->row_count);
    return many_deletes || file->spec->id != table->spec()->id;
  };
  std::erase_if(
      files, [&](const auto& file) { return file->size_bytes >= small_bytes && !is_stale(file); });
  FilesByPartition groups = ByPartition(files);
  std::erase_if(groups, [&](const auto& group) {
    return group.second.size() == 1 && !is_stale(group.second.front());
  });
  return Compact(context, *table, groups, RowOrder::kWholeFiles, pending);
}

table::Change PurgeDeletes(ClientContext& context, const table::Table& table,
                           table::PendingFiles& pending) {
  Files files = table::CurrentFiles(table, {});
  storage::ObjectStore& store = duck::StoreOf(context);
  const std::vector<table::Field> fields = WithLineage(table, StoredColumns(table));
  duck::ParallelFor(context, files.size(), [&](size_t i) {
    if (files[i]->deleted_count == 0 && !HasFormerColumn(store, *files[i], fields))
      files[i] = nullptr;
  });
  std::erase(files, nullptr);
  table::Change change =
      Compact(context, table, ByPartition(files), RowOrder::kWholeFiles, pending);
  change.intent.purges = table.current() != nullptr;
  return change;
}

table::Change Restore(ClientContext& context, const table::Table& table,
                      const table::Version& version, table::PendingFiles& pending) {
  const table::Schema schema = table::RestoredSchema(table, table.history().SchemaOf(version));
  const table::RowDifference difference = table::DiffRows(table, table.current(), version, schema);
  ChangeWriter writer(context, table, schema.fields, {.needs_change_files = false}, pending);
  writer.ExpectRows();
  duck::WriteSink sink(writer);
  duck::Drain(
      context,
      StoredRows(context, table, schema.fields, difference.added, LineageExtras(table, true)),
      sink);
  for (const auto& [file, only] : difference.removed) {
    if (only) writer.RemoveRows(file, *only, {});
  }
  table::Change change = writer.Finish();
  for (const auto& [file, only] : difference.removed) {
    if (!only) change.files.removed.push_back(file);
  }
  change.intent.restores = version.id;
  if (schema != table.schema()) change.metadata.schema = schema;
  return change;
}

}  // namespace tarn::engine
