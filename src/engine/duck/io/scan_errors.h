#pragma once

#include "engine/duck/duckdb.h"

// A file's reader evaluates the query's filters while it decodes. These tell an error of a filter,
// which is the query's, from one of the file.
namespace tarn::duck {

// Has the functions in `filter`, or in the filters of `reader`, note the errors that they throw.
void WatchFilter(dd::Expression& filter);
void WatchFilters(dd::BaseFileReader& reader);

// Call this while handling `exception`, which a multi-file scan threw for `input`. It names the
// file that was being decoded, unless a filter threw the exception.
[[noreturn]] void FailScanning(const dd::TableFunctionInput& input,
                               const std::exception& exception);

}  // namespace tarn::duck
