#pragma once

#include <span>

#include "base/sql_tokens.h"
#include "frontend/cli/shell/editor.h"
#include "tarn/database.h"

namespace tarn::cli {

// Tab completion for the shell: keywords, functions, namespaces, tables and columns. It queries the
// session for names each time, so they are up to date. The session must outlive the completer.
class Completer {
 public:
  explicit Completer(Session& session) : session_(session) {}

  // The choices for the word that ends at the byte offset `cursor` of `entry`.
  Completions Complete(std::string_view entry, size_t cursor);

 private:
  using Names = std::vector<std::string>;

  // Runs `sql` and returns one column of its rows, or no names if it fails.
  Names Ask(const std::string& sql, size_t column);
  // The names that may follow `parent` and a dot, or that may stand alone if `parent` is empty.
  Names Relations(const std::string& parent);
  // The columns of the tables that `statement` names. A `qualifier` picks one table by name or
  // alias.
  Names Columns(std::span<const SqlToken> statement, const std::string& qualifier);
  // Keywords and function names.
  const Names& Words();
  std::string Quoted(const std::string& name);

  Session& session_;
  Names words_;
  Names reserved_;
};

}  // namespace tarn::cli
