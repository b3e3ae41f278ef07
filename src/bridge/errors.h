#pragma once

#include <exception>
#include <string>

#include "base/error.h"
#include "bridge/duckdb.h"

namespace tarn::bridge {

// Our error for any exception. One of ours that passed through DuckDB comes back as it was. If
// the exception has a position in `sql`, the message points to it.
Error Translate(const std::exception& exception, const std::string& sql = "");

}  // namespace tarn::bridge
