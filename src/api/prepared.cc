// The Session methods for prepared statements and their parameters.

#include "api/prepared.h"

#include <duckdb/planner/planner.hpp>

#include "api/script.h"
#include "api/values/parameter_types.h"
#include "api/values/parameters.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/data_types.h"
#include "sql/command.h"
#include "sql/dispatch.h"
#include "sql/postgres/session.h"

namespace tarn {
namespace {

using StatementPtr = dd::unique_ptr<dd::SQLStatement>;

std::vector<std::string> ParameterNames(const dd::SQLStatement& statement) {
  std::vector<std::string> names;
  for (const auto& [name, position] : statement.named_param_map) {
    if (position > limits::kParameters)
      Fail(sqlstate::kLimit, "A statement takes at most {} parameters", limits::kParameters);
    while (names.size() < position) names.push_back(std::to_string(names.size() + 1));
    names[position - 1] = name.GetIdentifierName();
  }
  return names;
}

void BeginPrepared(Session::State& session, const Prepared::State& prepared) {
  session.EndStatement();
  session.environment().script = prepared.sql;
}

void SetParameter(Session::State& session, const std::string& name, const Datum& value,
                  const DataType& type, const std::string& key) {
  try {
    session.environment().parameters.emplace(key, api::ToParameter(session.context(), value, type));
  } catch (const std::exception& exception) {
    const Error error = duck::Translate(exception);
    Fail(error.sqlstate(), "Cannot use the parameter ${}. {}", name, error.message());
  }
}

void CheckCount(const Prepared::State& prepared, const std::vector<Datum>& values) {
  if (values.size() == prepared.parameters.size()) return;
  Fail(sqlstate::kNoParameter, "The statement takes {}, but is given {}",
       Count(prepared.parameters.size(), "parameter"), values.size());
}

// Plans `statement` with the session's parameter values, and runs nothing.
void Plan(ClientContext& context, StatementPtr statement,
          const std::function<void(const dd::Planner&)>& use) {
  postgres::Adapt(context, *statement);
  duck::InTransaction(context, [&] {
    dd::Planner planner(context);
    planner.parameter_data = duck::EnvironmentOf(context).parameters;
    planner.CreatePlan(std::move(statement));
    use(planner);
  });
}

// Binds the statement once, and fills in the parameter types that the binder finds. With
// `from_operands`, the query is first rewritten by RevealOperandTypes.
void Infer(Session::State& session, const Prepared::State& prepared, bool from_operands,
           std::vector<DataType>& types) {
  const std::vector<std::string>& names = prepared.parameters;
  if (std::ranges::count(types, DataType()) == 0) return;
  BeginPrepared(session, prepared);
  for (size_t i = 0; i < names.size(); ++i) {
    if (types[i] != DataType()) SetParameter(session, names[i], {}, types[i], names[i]);
  }
  const auto collect = [&](const dd::Planner& planner) {
    for (size_t i = 0; i < names.size(); ++i) {
      const auto found = planner.value_map.find(Identifier(names[i]));
      if (found == planner.value_map.end()) continue;
      const LogicalType& type = found->second->return_type;
      // The other operand of date arithmetic is usually not a date, so its type is not copied.
      if (!from_operands || !type.IsTemporal()) types[i] = duck::ToDataType(type);
    }
  };
  try {
    StatementPtr query = sql::QueryOf(session.context(), prepared.statement->Copy());
    if (query &&
        (!from_operands || (query->type == dd::StatementType::SELECT_STATEMENT &&
                            api::RevealOperandTypes(*query->Cast<dd::SelectStatement>().node)))) {
      Plan(session.context(), std::move(query), collect);
    }
  } catch (const std::exception&) {
    // Binding needs a parameter's value, or the statement has an error that running it will report.
    return;
  }
}

// Runs the statement for the first of `rows`, or for many rows at once if its command allows that.
// Removes the rows that it has run from `rows`.
Result RunSome(const std::shared_ptr<Session::State>& session, const Prepared::State& prepared,
               std::span<const std::vector<Datum>>& rows) {
  constexpr size_t kRowsAtOnce = 10'000;
  const size_t count = std::min(rows.size(), kRowsAtOnce);
  const auto* ours = dynamic_cast<const sql::CommandStatement*>(prepared.statement.get());
  const auto repeated = ours != nullptr ? ours->command->Repeated(count) : nullptr;
  if (!repeated) {
    api::SetParameters(*session, prepared, rows[0], {});
    rows = rows.subspan(1);
    return Result(std::make_unique<Result::State>(session, prepared.statement->Copy()));
  }
  BeginPrepared(*session, prepared);
  for (size_t row = 0; row < count; ++row) {
    CheckCount(prepared, rows[row]);
    for (size_t i = 0; i < rows[row].size(); ++i) {
      const std::string& name = prepared.parameters[i];
      SetParameter(*session, name, rows[row][i], {}, sql::RepeatedParameter(name, row));
    }
  }
  rows = rows.subspan(count);
  return Result(
      std::make_unique<Result::State>(session, dd::make_uniq<sql::CommandStatement>(repeated)));
}

}  // namespace

void api::SetParameters(Session::State& session, const Prepared::State& prepared,
                        const std::vector<Datum>& values, std::vector<DataType> types) {
  CheckCount(prepared, values);
  BeginPrepared(session, prepared);
  types.resize(values.size());
  for (size_t i = 0; i < values.size(); ++i)
    SetParameter(session, prepared.parameters[i], values[i], types[i], prepared.parameters[i]);
}

const std::vector<std::string>& Prepared::parameters() const { return state_->parameters; }
Effect Prepared::effect() const { return sql::EffectOf(*state_->statement); }

Prepared Session::Prepare(std::string_view sql) {
  auto prepared = std::make_shared<Prepared::State>();
  prepared->statement = api::ScriptParser(*state_, sql).Only();
  prepared->sql = state_->environment().script;
  prepared->parameters = ParameterNames(*prepared->statement);
  return Prepared(std::move(prepared));
}

Result Session::Execute(const Prepared& statement, const std::vector<Datum>& values,
                        const std::vector<DataType>& types) {
  state_->ClearCancel();
  api::SetParameters(*state_, *statement.state_, values, types);
  return Result(std::make_unique<Result::State>(state_, statement.state_->statement->Copy()));
}

std::map<std::string, int64_t> Session::ExecuteMany(const Prepared& statement,
                                                    const std::vector<std::vector<Datum>>& rows) {
  const bool commits = !in_transaction() && statement.effect() == Effect::kRows;
  if (commits) Execute("BEGIN");
  state_->ClearCancel();
  std::map<std::string, int64_t> counts;
  size_t done = 0;
  try {
    for (std::span rest(rows); !rest.empty(); done = rows.size() - rest.size()) {
      const Result result = RunSome(state_, *statement.state_, rest);
      for (const auto& [name, count] : result.counts()) counts[name] += count;
    }
  } catch (const Error& error) {
    if (commits) Execute("ROLLBACK");
    if (commits || done == 0 || statement.effect() != Effect::kRows) throw;
    Fail(
        error.sqlstate(),
        "{}\nThe statement had run for the first {}, and the open transaction keeps those changes.",
        error.message(), Count(done, "row"));
  }
  counts.erase("version");
  if (commits) counts.merge(std::map(Execute("COMMIT").counts()));
  return counts;
}

std::vector<DataType> Session::InferParameters(const Prepared& statement,
                                               const std::vector<DataType>& declared) {
  state_->ClearCancel();
  std::vector<DataType> types = declared;
  types.resize(statement.parameters().size());
  for (const bool from_operands : {true, false})
    Infer(*state_, *statement.state_, from_operands, types);
  return types;
}

std::vector<Column> Session::Describe(const Prepared& statement, const std::vector<Datum>& values,
                                      const std::vector<DataType>& types) {
  const Prepared::State& prepared = *statement.state_;
  state_->ClearCancel();
  api::SetParameters(*state_, prepared, values, types);
  std::vector<Column> columns;
  const auto collect = [&](const dd::Planner& planner) {
    if (planner.properties.return_type == dd::StatementReturnType::QUERY_RESULT)
      columns = ToColumns(planner.names, planner.types);
  };
  state_->Guard([&] {
    if (StatementPtr rows = sql::RowsOf(state_->context(), prepared.statement->Copy()))
      Plan(state_->context(), std::move(rows), collect);
  });
  return columns;
}

}  // namespace tarn
