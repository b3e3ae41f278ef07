#pragma once

#include "encoding/avro/encoding.h"
#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

// Any Avro values into vectors, with the logical types of Avro's own specification.
namespace tarn::files {

// What no column type holds is a variant, or text.
table::Type TypeOfAvro(const avro::Schema& schema);

// `type` is that of the schema from which the datum was read.
void WriteAvro(avro::Datum& datum, const table::Type& type, Vector& vector, idx_t row);

}  // namespace tarn::files
