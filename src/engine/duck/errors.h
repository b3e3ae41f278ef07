#pragma once

#include <exception>
#include <string>

#include "base/error.h"
#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Our error for any exception. One of ours that passed through DuckDB comes back as it was. If
// the exception has a position in `sql`, the message points to it.
Error Translate(const std::exception& exception, const std::string& sql = "");

// The same, with any hints that the session's statement has about a misspelt column.
Error Explain(ClientContext& context, const std::exception& exception, const std::string& sql);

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
