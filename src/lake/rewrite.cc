#include "lake/rewrite.h"

#include "base/error.h"
#include "bridge/query.h"
#include "bridge/sink.h"
#include "bridge/transforms.h"
#include "lake/change_writer.h"
#include "lake/scan.h"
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

dd::OrderByNode OrderBy(const table::SortField& field, const std::vector<table::Field>& columns) {
  const std::vector<size_t> path = table::PathTo(columns, field.source_id);
  if (path.empty()) Fail(sqlstate::kUnsupported, "The table's sort order uses no one column of it");
  ParsedExpr value = bridge::Column(Format("c{}", path[0]));
  for (const size_t child : std::span(path).subspan(1))
    value = bridge::FieldAt(std::move(value), child);
  return {field.descending ? dd::OrderType::DESCENDING : dd::OrderType::ASCENDING,
          field.nulls_first ? dd::OrderByNullType::NULLS_FIRST : dd::OrderByNullType::NULLS_LAST,
          bridge::TransformExpr(field.transform, std::move(value))};
}

std::vector<table::DataFile> CopyInOrder(ClientContext& context, const table::Table& table,
                                         std::span<const table::FileRows> rows,
                                         table::PendingFiles& pending) {
  if (rows.empty()) return {};
  const std::vector<table::Field>& columns = table.schema().fields;
  QueryNodePtr query = StoredRows(context, table, columns, rows, LineageExtras(table, false));
  auto order = dd::make_uniq<dd::OrderModifier>();
  for (const table::SortField& field : OrderOf(table))
    order->orders.push_back(OrderBy(field, columns));
  if (!order->orders.empty()) query->modifiers.push_back(std::move(order));
  TableWriter writer(context, table, WithLineage(table, columns), pending, {.in_order = true});
  bridge::WriteSink sink(writer, bridge::Sink::Order::kStrict);
  bridge::Drain(context, std::move(query), sink);
  return writer.Finish();
}

table::Change Compact(ClientContext& context, const table::Table& table,
                      const FilesByPartition& groups, table::PendingFiles& pending) {
  table.CheckWritable();
  // A batch is sorted as a whole, so this bounds what may spill.
  const int64_t file_bytes = std::min(table.settings().file_bytes, INT64_MAX / 2);
  const int64_t batch_bytes = std::max(int64_t{1} << 30, 2 * file_bytes);
  table::Change change{.changes_rows = false, .read = table::Predicate::False()};
  std::vector<table::FileRows> batch;
  int64_t bytes = 0;
  const auto write_batch = [&] {
    for (table::DataFile& file : CopyInOrder(context, table, std::exchange(batch, {}), pending)) {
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
  const table::RowDifference difference = table::DiffRows(table, table.current(), version, schema);
  ChangeWriter writer(context, table, schema.fields, {.needs_change_files = false}, pending);
  writer.ExpectRows();
  bridge::WriteSink sink(writer);
  bridge::Drain(
      context,
      StoredRows(context, table, schema.fields, difference.added, LineageExtras(table, true)),
      sink);
  for (const auto& [file, only] : difference.removed) {
    if (only) writer.Retire(file, *only, {});
  }
  table::Change change = writer.Finish();
  for (const auto& [file, only] : difference.removed) {
    if (!only) change.removed.push_back(file);
  }
  change.is_restore = true;
  if (schema != table.schema()) change.schema = schema;
  return change;
}

}  // namespace tarn::lake
