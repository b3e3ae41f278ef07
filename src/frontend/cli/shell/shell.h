#pragma once

#include "frontend/cli/log.h"
#include "frontend/cli/output.h"
#include "tarn/database.h"

namespace tarn::cli {

// Reads statements from the terminal until it ends. One that fails is reported, and the shell goes
// on.
void RunShell(const DatabaseOptions& options, OutputFormat format, const Log& log);

}  // namespace tarn::cli
