#pragma once

#include "engine/duck/duckdb.h"
#include "tarn/arrow.h"

namespace tarn::api {

// Variants go out as their JSON text.
void ExportSchema(ClientContext& context, const std::vector<std::string>& names, const Types& types,
                  ArrowSchema& schema);

// One batch of the chunks that `next` gives, until that is null. False if there was none.
bool ExportBatch(ClientContext& context, const Types& types,
                 const std::function<DataChunk*()>& next, ArrowArray& batch);

// A query that gives the rows of `stream`, which is read now and released. They spill to disk.
QueryNodePtr ImportRows(ClientContext& context, ArrowArrayStream& stream);

void RegisterImportedRows(dd::ExtensionLoader& loader);

}  // namespace tarn::api
