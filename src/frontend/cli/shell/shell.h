#pragma once

#include "frontend/cli/log.h"
#include "frontend/cli/output.h"
#include "tarn/database.h"

namespace tarn::cli {

// Runs the interactive shell until the user leaves. A statement that fails is reported, and the
// shell goes on.
void RunShell(const DatabaseOptions& options, OutputFormat format, const Logger& log);

}  // namespace tarn::cli
