#pragma once

namespace tarn::cli {

// The `tarn` program. Returns the exit status: 0, 1 if a statement or a flow failed, or 2 for a
// usage error.
int Run(int argc, char** argv);

}  // namespace tarn::cli
