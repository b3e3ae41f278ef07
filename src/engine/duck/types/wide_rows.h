#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Adds `rows` to a collection, and keeps the collection's chunks to a few megabytes. DuckDB fills
// each chunk to 2,048 rows however wide they are, and a chunk must be in memory whole.
//
// `state` may be null. Otherwise it must have been initialized for `collection`, and stays so.
void AppendInSmallChunks(ClientContext& context, DataChunk& rows,
                         dd::ColumnDataCollection& collection,
                         dd::ColumnDataAppendState* state = nullptr);

}  // namespace tarn::duck
