#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

size_t ThreadCount(ClientContext& context);

// Runs task(0) to task(count - 1) on DuckDB's threads and the calling thread. If several tasks
// fail, throws the error of the lowest-numbered task, so that the error does not depend on timing.
void ParallelFor(ClientContext& context, size_t count, const std::function<void(size_t)>& task);

}  // namespace tarn::duck
