#include <duckdb/common/progress_bar/progress_bar.hpp>

#include "api/script.h"
#include "api/state.h"
#include "engine/duck/errors.h"
#include "engine/session/tables.h"
#include "engine/spark/dialect.h"
#include "sql/commands/transactions.h"
#include "sql/dispatch.h"
#include "sql/postgres/session.h"
#include "sql/resolver/temporary_views.h"

namespace tarn {

void Session::State::Guard(const std::function<void()>& body) const {
  try {
    body();
  } catch (const std::exception& exception) {
    throw spark::ExplainError(context(), exception, *environment_.script);
  }
}

void Session::State::ClearCancel() const {
  environment_.is_cancelled = false;
  context().ClearInterrupt();
}

void Session::State::EndStatement() {
  stream.reset();
  ++statements;
  environment_.parameters.clear();
}

std::string Session::dialect() const { return spark::NameOf(spark::DialectOf(state_->context())); }

Result Session::Execute(std::string_view sql) {
  dd::unique_ptr<dd::SQLStatement> statement = api::ScriptParser(*state_, sql).Only();
  state_->ClearCancel();
  state_->EndStatement();
  return Result(std::make_unique<Result::State>(state_, std::move(statement)));
}

void Session::ExecuteScript(std::string_view sql, const std::function<void(Result&)>& use,
                            bool autocommit) {
  state_->ClearCancel();
  api::ScriptParser script(*state_, sql);
  while (dd::unique_ptr<dd::SQLStatement> statement = script.Next()) {
    state_->EndStatement();
    if (!autocommit && sql::EffectOf(*statement) == Effect::kRows && !in_transaction()) {
      state_->Guard([&] {
        sql::Dispatch(state_->context(), sql::ControlStatement(sql::TransactionControl::kBegin));
      });
    }
    Result result(std::make_unique<Result::State>(state_, std::move(statement)));
    use(result);
  }
}

void Session::Register(const std::string& name, const Rows& rows) {
  if (rows.state_->database != state_->database())
    Fail(sqlstate::kBadParameter, "These rows were imported into another Database");
  state_->ClearCancel();
  state_->EndStatement();
  state_->Guard([&] {
    catalog::CheckName("view", name);
    sql::SaveTemporaryView(state_->context(), name, rows.state_->query->Copy());
  });
}

void Session::Unregister(const std::string& name) {
  state_->ClearCancel();
  state_->EndStatement();
  state_->Guard([&] { sql::DropTemporaryView(state_->context(), name); });
}

bool Session::in_transaction() const {
  return engine::TablesOf(state_->context()).transaction() != nullptr;
}

std::optional<std::string> Session::Setting(const std::string& name) const {
  return postgres::Setting(state_->context(), name);
}

void Session::Cancel() const {
  state_->environment().is_cancelled = true;
  state_->context().Interrupt();
}

std::optional<double> Session::progress() const {
  const double percent = state_->context().GetQueryProgress().GetPercentage();
  return percent > 0 ? std::optional(percent / 100) : std::nullopt;
}

}  // namespace tarn
