#include "api/state.h"
#include "bridge/environment.h"
#include "bridge/errors.h"

namespace tarn {
namespace {

using StatementPtr = dd::unique_ptr<dd::SQLStatement>;

// Parses one statement at a time.
class Script {
 public:
  Script(Session::State& session, std::string_view sql) : session_(session), sql_(sql) {}

  // Null at the end.
  StatementPtr Next() {
    StatementPtr statement;
    session_.Guard(sql_, [&] {
      if (!statements_) statements_.emplace(session_.context(), sql_);
      if (statements_->Peek()) statement = statements_->GetStatement();
    });
    return statement;
  }

 private:
  Session::State& session_;
  std::string sql_;
  std::optional<dd::ParseIterator> statements_;
};

}  // namespace

void Session::State::Guard(const std::string& sql, const std::function<void()>& body) const {
  try {
    body();
  } catch (const std::exception& exception) {
    const Error error = bridge::Translate(exception, sql);
    std::string message(error.message());
    if (error.sqlstate() == sqlstate::kNoColumn) {
      for (const std::string& hint : bridge::EnvironmentOf(context()).column_hints) {
        message += "\n" + hint;
      }
    }
    throw Error(error.sqlstate(), message);
  }
}

Result Session::Execute(std::string_view sql) {
  Script script(*state_, sql);
  StatementPtr statement = script.Next();
  if (!statement || script.Next()) {
    Fail(sqlstate::kSyntax, "Execute takes exactly one statement; ExecuteScript takes any number");
  }
  return Result(std::make_unique<Result::State>(state_, std::move(statement)));
}

void Session::ExecuteScript(std::string_view sql, const std::function<void(Result&)>& use) {
  Script script(*state_, sql);
  while (StatementPtr statement = script.Next()) {
    Result result(std::make_unique<Result::State>(state_, std::move(statement)));
    use(result);
  }
}

}  // namespace tarn
