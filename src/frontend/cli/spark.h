#pragma once

#include <string>

#include "tarn/workers.h"

namespace tarn::cli {

// Starts a Spark driver, `python -m tarn.spark`, as a child process that lives as long as the
// returned Workers. If the driver dies, the next tasks start a new driver.
Workers StartSpark(const std::string& master);

}  // namespace tarn::cli
