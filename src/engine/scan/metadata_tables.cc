#include "engine/scan/metadata_tables.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "format/table/history/versions.h"

namespace tarn::engine {
namespace {

using Row = dd::vector<Value>;

Value NumberOrNull(std::optional<int64_t> number) {
  return number ? Value::BIGINT(*number) : Value();
}

// Text that another engine wrote may not be valid UTF-8.
Value Text(const std::string& text) {
  if (text.empty()) return Value();
  return Value(TextOrExcerpt(text));
}

Value Time(int64_t millis) { return Value::TIMESTAMPTZ(dd::timestamp_tz_t(millis * 1000)); }

LogicalType TextMapType() { return LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR); }

Value TextMap(const table::Properties& map) {
  dd::InsertionOrderPreservingMap<std::string> entries;
  for (const auto& [key, value] : map) entries[key] = value;
  return Value::MAP(entries);
}

QueryNodePtr Table(const std::vector<std::pair<std::string, LogicalType>>& columns,
                   const std::vector<Row>& rows) {
  std::vector<std::string> names;
  Types types;
  for (const auto& [name, type] : columns) {
    names.push_back(name);
    types.push_back(type);
  }
  return duck::Rows(names, types, rows);
}

QueryNodePtr Snapshots(const table::Table& table) {
  std::vector<Row> rows;
  for (const table::Version& version : table.history().versions()) {
    const table::VersionRecord record = table.history().RecordOf(version);
    rows.push_back({Time(version.timestamp_ms), NumberOrNull(version.id),
                    NumberOrNull(version.parent_id), Text(record.operation), Text(record.path),
                    TextMap(record.summary)});
  }
  return Table({{"committed_at", LogicalType::TIMESTAMP_TZ},
                {"snapshot_id", LogicalType::BIGINT},
                {"parent_id", LogicalType::BIGINT},
                {"operation", LogicalType::VARCHAR},
                {"manifest_list", LogicalType::VARCHAR},
                {"summary", TextMapType()}},
               rows);
}

QueryNodePtr Refs(const table::Table& table) {
  std::vector<Row> rows;
  for (const auto& [name, ref] : table.history().refs()) {
    rows.push_back({Value(name), Value(ref.is_branch ? "BRANCH" : "TAG"),
                    NumberOrNull(ref.version_id), NumberOrNull(ref.max_age_ms),
                    NumberOrNull(ref.min_versions), NumberOrNull(ref.max_version_age_ms)});
  }
  return Table({{"name", LogicalType::VARCHAR},
                {"type", LogicalType::VARCHAR},
                {"snapshot_id", LogicalType::BIGINT},
                {"max_reference_age_in_ms", LogicalType::BIGINT},
                {"min_snapshots_to_keep", LogicalType::BIGINT},
                {"max_snapshot_age_in_ms", LogicalType::BIGINT}},
               rows);
}

// The `partition` column: one struct type that covers files with different partition specs.
class PartitionColumn {
 public:
  PartitionColumn(const table::Table& table, const std::vector<table::DataFile>& files) {
    std::map<int, const table::PartitionField*> fields;
    for (const table::DataFile& file : files) {
      for (const table::PartitionField& field : file.spec->fields) fields.emplace(field.id, &field);
    }
    for (const table::PartitionField& field : table.spec()->fields) fields[field.id] = &field;
    dd::vector<Identifier> names;
    for (const auto& [id, field] : fields) {
      if (field->type.id == table::TypeId::kUnknown) continue;
      positions_[id] = names.size();
      names.emplace_back(field->name);
    }
    dd::QueryResult::DeduplicateColumns(names);
    for (const auto& [id, i] : positions_)
      types_.emplace_back(names[i], duck::ToDuck(fields[id]->type));
  }

  // An unpartitioned table still has the column, so that one query works on every table.
  LogicalType type() const {
    return types_.empty() ? LogicalType::VARCHAR : LogicalType::STRUCT(types_);
  }

  Value Of(const table::DataFile& file) const {
    if (types_.empty()) return Value();
    Row values(types_.size());
    for (size_t i = 0; i < file.partition.size(); ++i) {
      const auto at = positions_.find(file.spec->fields[i].id);
      if (at == positions_.end()) continue;
      values[at->second] = duck::ToValue(file.partition[i], types_[at->second].second);
    }
    return Value::STRUCT(type(), std::move(values));
  }

 private:
  std::map<int, size_t> positions_;  // Positions in `types_`, by partition field id.
  dd::child_list_t<LogicalType> types_;
};

QueryNodePtr Files(const table::Table& table, const table::Version* version) {
  std::vector<table::DataFile> files;
  if (version != nullptr) {
    for (const table::LiveFilePtr& file : table.Files(*version, {}, {})) files.push_back(*file);
    std::ranges::move(table.history().DeleteFiles(*version), std::back_inserter(files));
  }
  const PartitionColumn partition(table, files);
  std::vector<Row> rows;
  for (const table::DataFile& file : files) {
    rows.push_back({Value::INTEGER(static_cast<int>(file.content)), Text(file.path),
                    Text(file.format), Value::INTEGER(file.spec->id), partition.Of(file),
                    NumberOrNull(file.row_count), NumberOrNull(file.size_bytes),
                    NumberOrNull(file.sort_order_id)});
  }
  return Table({{"content", LogicalType::INTEGER},
                {"file_path", LogicalType::VARCHAR},
                {"file_format", LogicalType::VARCHAR},
                {"spec_id", LogicalType::INTEGER},
                {"partition", partition.type()},
                {"record_count", LogicalType::BIGINT},
                {"file_size_in_bytes", LogicalType::BIGINT},
                {"sort_order_id", LogicalType::INTEGER}},
               rows);
}

QueryNodePtr Partitions(ClientContext& context, const table::Table& table,
                        const table::Version* version) {
  std::string totals;
  const auto total = [&](const std::string& name, const char* value, int content) {
    totals += Format(", sum(CASE WHEN content = {} THEN {} ELSE 0 END)::BIGINT AS {}", content,
                     value, name);
  };
  for (const auto& [content, prefix] :
       {std::pair(0, ""), {1, "position_delete_"}, {2, "equality_delete_"}}) {
    total(Format("{}record_count", prefix), "files.record_count", content);
    total(Format("{}file_count", prefix), "1", content);
    if (content == 0) total("total_data_file_size_in_bytes", "file_size_in_bytes", 0);
  }
  return duck::SelectFrom(
      context, Format(R"(SELECT "partition", spec_id{} GROUP BY 1, 2 ORDER BY 2, 1)", totals),
      duck::Subquery(Files(table, version), "files"));
}

}  // namespace

bool IsMetadataTable(std::string_view name) {
  return std::set<std::string>{"snapshots", "refs", "files", "partitions"}.contains(Lower(name));
}

QueryNodePtr MetadataTable(ClientContext& context, const table::Table& table, std::string_view name,
                           const table::Version* version) {
  if (EqualsFolded(name, "snapshots")) return Snapshots(table);
  if (EqualsFolded(name, "refs")) return Refs(table);
  return EqualsFolded(name, "files") ? Files(table, version) : Partitions(context, table, version);
}

QueryNodePtr History(const table::Table& table) {
  const std::vector<const table::Version*> line = table::Ancestry(table, table.current());
  const std::set<const table::Version*> in_line(line.begin(), line.end());
  std::vector<table::Version const*> versions;
  for (const table::Version& version : table.history().versions()) versions.push_back(&version);
  std::ranges::sort(versions, std::greater(), [](const table::Version* version) {
    return std::pair(version->number, version->timestamp_ms);
  });
  std::vector<Row> rows;
  for (const table::Version* version : versions) {
    const table::VersionRecord record = table.history().RecordOf(*version);
    rows.push_back({NumberOrNull(table::Label(*version)), Time(version->timestamp_ms),
                    Text(record.command.empty() ? record.operation : record.command),
                    Text(record.engine), NumberOrNull(version->id),
                    Value(in_line.contains(version)), TextMap(record.summary)});
  }
  return Table({{"version", LogicalType::BIGINT},
                {"timestamp", LogicalType::TIMESTAMP_TZ},
                {"operation", LogicalType::VARCHAR},
                {"engineInfo", LogicalType::VARCHAR},
                {"snapshot_id", LogicalType::BIGINT},
                {"is_current_ancestor", LogicalType::BOOLEAN},
                {"operationMetrics", TextMapType()}},
               rows);
}

}  // namespace tarn::engine
