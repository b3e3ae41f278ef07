#pragma once

#include "encoding/avro/encoding.h"
#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

// Converts Avro values of any schema into vectors, using the logical types of Avro's specification.
namespace tarn::files {

// The column type for values of `schema`. Values that no other type holds become a variant, or
// text.
table::Type TypeOfAvro(const avro::AvroSchema& schema);

// Writes `datum` into one row of `vector`. `type` must be TypeOfAvro of the schema from which the
// datum was read.
void WriteAvro(avro::AvroDatum& datum, const table::Type& type, Vector& vector, idx_t row);

// The columns of a schema's values: a record's fields, or else the one column `value`.
struct AvroColumns {
  explicit AvroColumns(const avro::AvroSchema& schema);

  // Writes `datum` into one row. `columns` has null for each column that is not wanted.
  void Write(avro::AvroDatum& datum, std::span<Vector* const> columns, idx_t row) const;

  bool is_record = false;
  std::vector<table::Field> fields;
};

}  // namespace tarn::files
