#pragma once

#include "encoding/avro/encoding.h"
#include "engine/duck/duckdb.h"

// Avro values, as Iceberg writes them, into vectors.
namespace tarn::duck {

// The type and the field ids of a record's field.
dd::MultiFileColumnDefinition DefineAvroColumn(const avro::Child& field);

// Sets one row of a flat vector of the type that DefineAvroColumn gave.
void StoreAvro(avro::Datum& datum, Vector& vector, idx_t row);

}  // namespace tarn::duck
