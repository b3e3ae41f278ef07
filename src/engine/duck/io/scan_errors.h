#pragma once

#include "engine/duck/duckdb.h"

// A file's reader evaluates the query's filters while it decodes. These functions distinguish a
// filter's error, which the query caused, from an error in the file.
namespace tarn::duck {

// Wraps the functions in `filter`, or in the filters of `reader`, so that FailScanning can
// recognize the errors that they throw.
void WatchFilter(dd::Expression& filter);
void WatchFilters(dd::BaseFileReader& reader);

// Rethrows `exception`, which a multi-file scan threw for `input`. The error names the file that
// was being decoded, unless a filter threw it. Call this only from the exception's handler.
[[noreturn]] void FailScanning(const dd::TableFunctionInput& input,
                               const std::exception& exception);

}  // namespace tarn::duck
