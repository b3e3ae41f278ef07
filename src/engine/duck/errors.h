#pragma once

#include <exception>
#include <string>

#include "base/error.h"
#include "engine/duck/duckdb.h"

// Converts between DuckDB's exceptions and Tarn's errors. DuckDB's errors have few fields, and a
// Tarn error that passes through DuckDB keeps only its text, so these functions must parse
// messages. No other code does.
namespace tarn::duck {

// Converts any exception to an Error. A Tarn error that passed through DuckDB gets its SQLSTATE and
// message back. If the exception has a position in `sql`, the message points to that position.
Error Translate(const std::exception& exception, const std::string& sql = "");

// Like Translate, but adds the running statement's hints to an error about an unknown column.
Error TranslateWithHints(ClientContext& context, const std::exception& exception,
                         const std::string& sql);

// The name of the column or the function that DuckDB did not find. Empty for most other errors.
std::string MissingName(const std::exception& exception);

// Whether the message quotes the line of SQL at which the error lies.
bool ShowsLocation(const Error& translated);

// Whether the error is a binding error whose message names or suggests a column that Tarn added to
// the query.
bool NamesInternalColumn(const Error& translated);

// Like FailInFile, for an error that lost its C++ type in Translate.
[[noreturn]] void BlameFile(const Error& translated, const std::string& path);

// Rethrows `error`. If the statement's text or values caused the error (SQLSTATE classes 42, 22 and
// 0A), the error points to `location` in the script.
[[noreturn]] void FailAt(dd::QueryLocation location, const Error& error);

// Runs `body`, and passes any Error that it throws to FailAt.
template <typename Body>
auto At(dd::QueryLocation location, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    FailAt(location, error);
  }
}

// Throws `exception` as an error that names the file at `path`. The internal and unclassified
// errors that DuckDB's readers raise on damaged bytes become kCorrupt.
[[noreturn]] void FailReading(const std::string& path, const std::exception& exception);

}  // namespace tarn::duck
