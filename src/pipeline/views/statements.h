#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

// Lets the session run CREATE and REFRESH MATERIALIZED VIEW, which refresh one view as a pipeline
// would.
void InstallViewStatements(ClientContext& context);

}  // namespace tarn::pipeline
