#pragma once

#include "base/serializer.h"
#include "format/table/history/change_plan.h"
#include "format/table/table.h"

// Tables and their files, as a process that has no catalog needs them.
namespace tarn {

void PackValue(Packer& out, std::same_as<table::Literal> auto const& literal) {
  out(static_cast<uint8_t>(literal.index()));
  std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (!std::is_empty_v<T>) out(value);
      },
      literal);
}
void UnpackValue(Unpacker& in, table::Literal& literal);

}  // namespace tarn

namespace tarn::table {

TARN_PACKED(Type, id, width, scale, children)
TARN_PACKED(Field, id, name, type, required, comment, initial_default, write_default, stored_name,
            stored_id)
TARN_PACKED(Schema, fields, key_ids)
TARN_PACKED(Transform, kind, width)
TARN_PACKED(PartitionField, source_id, transform, name, id, type)
TARN_PACKED(PartitionSpec, id, fields)
TARN_PACKED(ColumnStats, lower, upper, null_count, nan_count)
TARN_PACKED(DataFile, path, size_bytes, row_count, stats, spec, partition, sort_order_id, format,
            content)
TARN_PACKED(FileRows, file, only)
TARN_PACKED(Version, id, number, timestamp_ms, parent_id, is_first)
TARN_PACKED(ChangePlan, schema, commits, lacks_early_history)

void PackValue(Packer& out, const Positions& positions);
void UnpackValue(Unpacker& in, Positions& positions);

// Its deletes are read, and go with it.
void PackValue(Packer& out, const LiveFilePtr& file);
void UnpackValue(Unpacker& in, LiveFilePtr& file);

void PackValue(Packer& out, const CommitRows& commit);
void UnpackValue(Unpacker& in, CommitRows& commit);

// The table comes back with all that reading its files needs, and writing them if `to_write`. It
// has no versions and no files of its own, and cannot commit.
void PackTable(Packer& out, const Table& table, bool to_write);
TablePtr UnpackTable(Unpacker& in);

}  // namespace tarn::table
