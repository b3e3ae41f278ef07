#pragma once

#include "engine/duck/duckdb.h"
#include "tarn/arrow.h"

// Exports results to Arrow's C data interface, and imports rows from Arrow streams.
namespace tarn::api {

// Fills in the Arrow schema of the given columns. A VARIANT is exported as JSON text.
void ExportSchema(ClientContext& context, const std::vector<std::string>& names, const Types& types,
                  ArrowSchema& schema);

// Fills `batch` with chunks from `next`, until the batch is full or `next` returns null. Returns
// false if there were no rows.
bool ExportBatch(ClientContext& context, const Types& types,
                 const std::function<DataChunk*()>& next, ArrowArray& batch);

// Reads all of `stream`, releases it, and returns a query that scans the rows. The rows can spill
// to disk.
QueryNodePtr ImportRows(ClientContext& context, ArrowArrayStream& stream);

// Registers the table function that the queries of ImportRows call.
void RegisterImportedRows(dd::ExtensionLoader& loader);

}  // namespace tarn::api
