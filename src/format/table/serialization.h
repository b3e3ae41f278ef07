#pragma once

#include "base/serializer.h"
#include "format/table/history/change_plan.h"
#include "format/table/table.h"

// Serializes tables and their files, to send them to a worker process that has no catalog.
namespace tarn {

void SerializeValue(Serializer& out, std::same_as<table::Literal> auto const& literal) {
  out(static_cast<uint8_t>(literal.index()));
  std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (!std::is_empty_v<T>) out(value);
      },
      literal);
}
void DeserializeValue(Deserializer& in, table::Literal& literal);

template <typename T>
auto MembersOf(OrError<T>& result) {
  if constexpr (std::is_empty_v<T>) {
    return std::tie(result.sqlstate, result.message);
  } else {
    return std::tie(result.held, result.sqlstate, result.message);
  }
}

}  // namespace tarn

namespace tarn::table {

TARN_SERIALIZABLE(Type, id, width, scale, children)
TARN_SERIALIZABLE(Field, id, name, type, required, comment, initial_default, write_default,
                  stored_name, stored_id)
TARN_SERIALIZABLE(Schema, fields, key_ids)
TARN_SERIALIZABLE(Transform, kind, width)
TARN_SERIALIZABLE(PartitionField, source_id, transform, name, id, type)
TARN_SERIALIZABLE(PartitionSpec, id, fields)
TARN_SERIALIZABLE(ColumnStats, lower, upper, null_count, nan_count)
TARN_SERIALIZABLE(DataFile, path, size_bytes, row_count, stats, spec, partition, sort_order_id,
                  format, content)
TARN_SERIALIZABLE(FileRows, file, only)
TARN_SERIALIZABLE(Version, id, number, timestamp_ms, parent_id, is_first)
TARN_SERIALIZABLE(ChangePlan, schema, commits, lacks_early_history)

void SerializeValue(Serializer& out, const Positions& positions);
void DeserializeValue(Deserializer& in, Positions& positions);

// Serializing a file reads its deletes, and includes their positions.
void SerializeValue(Serializer& out, const LiveFilePtr& file);
void DeserializeValue(Deserializer& in, LiveFilePtr& file);

void SerializeValue(Serializer& out, const CommitRows& commit);
void DeserializeValue(Deserializer& in, CommitRows& commit);

// Returns bytes that differ if `columns` would be read differently from the table's files.
std::string DescribeReading(const TableDefinition& table, std::vector<Field> columns);

void SerializeTable(Serializer& out, const TableDefinition& table);
TableDefinitionPtr DeserializeTable(Deserializer& in);

}  // namespace tarn::table
