#pragma once

#include "base/json.h"
#include "bridge/duckdb.h"

// Rows of metadata as JSON objects, and back. A map is an object, and a null member is left out.
namespace tarn::bridge {

// `vector` is flat at every depth. Times are ISO text, decimals are doubles, and binary is null.
Json RecordAt(const Vector& vector, idx_t row);

// Sets one row of a flat vector of structs, maps, lists, strings, integers and booleans.
void StoreRecord(const Json* json, Vector& vector, idx_t row);

}  // namespace tarn::bridge
