#pragma once

#include <string>

#include "tarn/workers.h"

namespace tarn::cli {

// Starts a Spark driver in another process, `python -m tarn.spark`, which lives as long as the
// result does. If it dies, the next tasks start another.
Workers StartSpark(const std::string& master);

}  // namespace tarn::cli
