#pragma once

#include <span>

#include "base/sql_tokens.h"
#include "frontend/cli/shell/editor.h"
#include "tarn/database.h"

namespace tarn::cli {

// Completes keywords and functions, and the session's namespaces, tables and columns as they now
// are.
class Completer {
 public:
  explicit Completer(Session& session) : session_(session) {}

  Completions Complete(std::string_view entry, size_t cursor);

 private:
  using Names = std::vector<std::string>;

  // One column of a statement's rows; none if it fails.
  Names Ask(const std::string& sql, size_t column);
  // What may follow `parent` and a dot, or stand alone if that is empty.
  Names Relations(const std::string& parent);
  // Of the tables that the statement names or, with a `qualifier`, of that one.
  Names Columns(std::span<const SqlToken> statement, const std::string& qualifier);
  const Names& Words();
  std::string Quoted(const std::string& name);

  Session& session_;
  Names words_;
  Names reserved_;
};

}  // namespace tarn::cli
