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

}  // namespace tarn::files
