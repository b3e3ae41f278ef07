#pragma once

#include <exception>
#include <string>

#include "base/error.h"
#include "engine/duck/duckdb.h"

// DuckDB's errors have few fields, and an error of ours that passes through DuckDB keeps only its
// text. So these functions must read messages. No other code does.
namespace tarn::duck {

// Our error for any exception. One of ours that passed through DuckDB comes back as it was. If
// the exception has a position in `sql`, the message points to it.
Error Translate(const std::exception& exception, const std::string& sql = "");

// The same, with any hints that the session's statement has about a misspelt column.
Error Explain(ClientContext& context, const std::exception& exception, const std::string& sql);

// Whether the message quotes the line of SQL at which the error lies.
bool ShowsLocation(const Error& translated);

// Whether binding failed with a message that blames or offers a column that Tarn added to the
// query.
bool NamesInternalColumn(const Error& translated);

// As FailInFile, for an error that has lost its type on the way through Translate.
[[noreturn]] void BlameFile(const Error& translated, const std::string& path);

// Throws `error` again, placed at `location` in the script if the fault lies in the statement.
[[noreturn]] void FailAt(dd::QueryLocation location, const Error& error);

// Runs `body`, and places its errors so.
template <typename Body>
auto At(dd::QueryLocation location, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    FailAt(location, error);
  }
}

// Throws an error that names the file which was being read. Whatever DuckDB's readers make of
// damaged bytes becomes kCorrupt.
[[noreturn]] void FailReading(const std::string& path, const std::exception& exception);

}  // namespace tarn::duck
