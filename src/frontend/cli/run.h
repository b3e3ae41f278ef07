#pragma once

namespace tarn::cli {

// The program. Gives 0, 1 if a statement failed, or 2 for a usage error.
int Run(int argc, char** argv);

}  // namespace tarn::cli
