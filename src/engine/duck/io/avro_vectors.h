#pragma once

#include "encoding/avro/encoding.h"
#include "engine/duck/duckdb.h"

// Decodes Avro values, as Iceberg writes them, into DuckDB vectors.
namespace tarn::duck {

// The column definition for a record's field, with its DuckDB type and field ids.
dd::MultiFileColumnDefinition DefineAvroColumn(const avro::Child& field);

// Sets one row of a flat vector of the type that DefineAvroColumn gave.
void StoreAvro(avro::AvroDatum& datum, Vector& vector, idx_t row);

}  // namespace tarn::duck
