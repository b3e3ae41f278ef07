#pragma once

#include "api/state.h"
#include "sql/parser/script_reader.h"

namespace tarn::api {

// Reads a session's script, and translates its errors. The session must outlive the parser.
class ScriptParser {
 public:
  ScriptParser(Session::State& session, std::string_view sql)
      : session_(session), sql_(std::make_shared<std::string>(sql)) {}

  // Returns the next statement, or null at the end of the script.
  dd::unique_ptr<dd::SQLStatement> Next() {
    dd::unique_ptr<dd::SQLStatement> statement;
    session_.environment().script = sql_;
    session_.Guard([&] {
      if (!reader_) reader_.emplace(session_.context(), *sql_);
      statement = reader_->Next();
    });
    return statement;
  }

  // Returns the script's only statement. Fails unless there is exactly one.
  dd::unique_ptr<dd::SQLStatement> Only() {
    dd::unique_ptr<dd::SQLStatement> statement = Next();
    if (!statement || Next())
      Fail(sqlstate::kSyntax,
           "Exactly one statement is needed here. A script may have any number.");
    return statement;
  }

 private:
  Session::State& session_;
  std::shared_ptr<const std::string> sql_;
  std::optional<sql::ScriptReader> reader_;
};

}  // namespace tarn::api
