#include "lake/rewrite.h"

#include "bridge/query.h"
#include "bridge/sink.h"
#include "lake/scan.h"
#include "lake/write.h"
#include "table/alter.h"
#include "table/change_plan.h"

namespace tarn::lake {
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
  const ScanSpecPtr scan = ScanVersion(context, table, table->current(), table->schema());
  scan->tags = std::make_shared<FileTags>();
  QueryNodePtr query = bridge::Select(bridge::ListOf(bridge::Column(kTagColumn)),
                                      ScanRef(scan, alias), std::move(where));
  query->AddDistinct();
  std::mutex mutex;
  std::set<std::string> paths;
  bridge::Drain(context, std::move(query), [&](DataChunk& rows) {
    const std::scoped_lock lock(mutex);
    for (const auto& tag : rows.data[0].Values<int32_t>()) {
      paths.insert(scan->tags->FileOf(tag.GetValue())->path);
    }
  });
  std::erase_if(files, [&](const table::LiveFilePtr& file) { return !paths.contains(file->path); });
}

// Without an order of its own, a table is sorted by its key, by which applies look rows up.
std::vector<table::SortField> OrderOf(const table::Table& table) {
  std::vector<table::SortField> order = table.sort_order().fields;
  if (order.empty()) {
    for (const int id : table.schema().key_ids) order.push_back({id});
  }
  return order;
}

table::Change Compact(ClientContext& context, const table::Table& table,
                      const FilesByPartition& groups, table::PendingFiles& pending) {
  table.CheckWritable();
  // A batch is sorted as a whole, so this bounds what may spill.
  const int64_t file_bytes = std::min(table.settings().file_bytes, INT64_MAX / 2);
  const int64_t batch_bytes = std::max(int64_t{1} << 30, 2 * file_bytes);
  const std::vector<table::Field>& columns = table.schema().fields;
  table::Change change{.changes_rows = false, .read = table::Predicate::False()};
  std::vector<table::FileRows> batch;
  int64_t bytes = 0;
  const auto write_batch = [&] {
    TableWriter writer(context, table, WithLineage(table, columns), pending, true);
    CopyRows(context, table, columns, std::exchange(batch, {}), {.order = OrderOf(table)}, writer);
    for (table::DataFile& file : writer.Finish()) {
      if (!table.sort_order().fields.empty()) file.sort_order_id = table.sort_order().id;
      change.added.push_back(std::move(file));
    }
    bytes = 0;
  };
  for (const auto& [key, files] : groups) {
    int64_t of_partition = 0;
    for (const table::LiveFilePtr& file : files) {
      batch.push_back({file});
      change.removed.push_back(file);
      bytes += file->size_bytes;
      of_partition = std::min(bytes, of_partition + file->size_bytes);
      if (of_partition >= batch_bytes) write_batch();
    }
    if (bytes >= batch_bytes) write_batch();
  }
  write_batch();
  return change;
}

}  // namespace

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
  return Compact(context, *table, groups, pending);
}

table::Change PurgeDeletes(ClientContext& context, const table::Table& table,
                           table::PendingFiles& pending) {
  Files files = table::CurrentFiles(table, {});
  std::erase_if(files, [](const table::LiveFilePtr& file) { return file->deleted_count == 0; });
  return Compact(context, table, ByPartition(files), pending);
}

table::Change Restore(ClientContext& context, const table::Table& table,
                      const table::Version& version, table::PendingFiles& pending) {
  const table::Schema schema = table::RestoredSchema(table, table.SchemaOf(version));
  table::Change change;
  if (schema != table.schema()) change.schema = schema;
  const table::RowDifference difference = table::DiffRows(table, table.current(), version, schema);
  for (const auto& [file, only] : difference.removed) {
    only ? change.deleted.push_back({file, *only}) : change.removed.push_back(file);
  }
  TableWriter writer(context, table, WithLineage(table, schema.fields), pending);
  CopyRows(context, table, schema.fields, difference.added, {.as_updated = true}, writer);
  change.added = writer.Finish();
  return change;
}

}  // namespace tarn::lake
