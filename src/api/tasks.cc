// The Session methods that share work with other processes, on the driver's side and the worker's.

#include <duckdb/planner/planner.hpp>

#include "api/script.h"
#include "api/state.h"
#include "cdc/apply.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/maintenance/rewrite.h"
#include "engine/tasks/read_tasks.h"
#include "sql/dispatch.h"
#include "sql/parser/relation_syntax.h"

namespace tarn {
namespace {

// The one relation that a query reads. Fails if the query is of a form that cannot be split.
TableRefPtr& RelationOf(dd::SQLStatement& statement) {
  if (statement.type != dd::StatementType::SELECT_STATEMENT) engine::FailUnsplittable();
  dd::QueryNode& node = *statement.Cast<dd::SelectStatement>().node;
  if (node.type != dd::QueryNodeType::SELECT_NODE || !node.cte_map.map.empty())
    engine::FailUnsplittable();
  TableRefPtr& relation = node.Cast<dd::SelectNode>().from_table;
  if (!relation || sql::CallOf(*relation) == nullptr) engine::FailUnsplittable();
  return relation;
}

// Sandboxed sessions are refused, because a task can name any file, and can replace the storage
// credentials of other sessions.
void BeginTaskCall(Session::State& session) {
  if (session.environment().is_sandboxed)
    Fail(sqlstate::kPermission, "A sandboxed session cannot make or run tasks");
  session.ClearCancel();
  session.EndStatement();
}

}  // namespace

void api::CheckWorkers(const std::optional<Workers>& workers) {
  if (workers && (workers->count < 1 || !workers->run))
    Fail(sqlstate::kBadParameter, "Workers need a count of at least 1, and a way to run tasks");
}

void Session::Use(std::optional<Workers> workers) {
  api::CheckWorkers(workers);
  engine::WorkersOf(state_->context()) = std::move(workers);
}

std::string Session::RunTask(std::string_view bytes) {
  BeginTaskCall(*state_);
  ClientContext& context = state_->context();
  std::string reply;
  state_->Guard([&] {
    sql::BeginStatement(context);
    engine::Task task = engine::OpenTask(context, bytes);
    if (task.kind != engine::TaskKind::kApply && task.kind != engine::TaskKind::kCompact)
      Fail(sqlstate::kBadParameter,
           "This task is part of a split query, so it must be read, not run");
    const auto run =
        task.kind == engine::TaskKind::kApply ? cdc::RunApplyTask : engine::RunCompactTask;
    reply = engine::ReplyTo(duck::StoreOf(context), [&](table::PendingFiles& pending) {
      return run(context, task, pending);
    });
  });
  return reply;
}

std::vector<std::string> Session::Split(std::string_view query, int count) {
  if (count < 1)
    Fail(sqlstate::kBadParameter, "A query is split into at least 1 task, not {}", count);
  dd::unique_ptr<dd::SQLStatement> statement = api::ScriptParser(*state_, query).Only();
  BeginTaskCall(*state_);
  ClientContext& context = state_->context();
  std::vector<std::string> tasks;
  state_->Guard([&] {
    RelationOf(*statement);
    if (!statement->named_param_map.empty())
      Fail(sqlstate::kNoParameter, "A query that is split into tasks takes no parameters");
    sql::BeginStatement(context);
    duck::InTransaction(context, [&] {
      dd::Planner planner(context);
      planner.CreatePlan(std::move(statement));
      for (Serializer& task :
           engine::SplitRelation(context, *planner.binder, std::move(planner.plan), count)) {
        task(query);
        task(std::string_view(spark::NameOf(spark::DialectOf(context))));
        tasks.push_back(std::move(task.bytes));
      }
    });
  });
  return tasks;
}

Result Session::ReadTask(std::string_view bytes) {
  BeginTaskCall(*state_);
  TableRefPtr part;
  std::string_view query;
  std::string_view dialect;
  state_->Guard([&] {
    engine::Task task = engine::OpenTask(state_->context(), bytes);
    part = engine::PartOfRelation(task);
    task.rest(query);
    task.rest(dialect);
  });
  const spark::DialectScope scope(state_->context(), spark::ParseDialect(dialect));
  dd::unique_ptr<dd::SQLStatement> statement = api::ScriptParser(*state_, query).Only();
  TableRefPtr& relation = RelationOf(*statement);
  part->alias = Identifier(sql::AliasOf(*relation));
  part->column_name_alias = relation->column_name_alias;
  relation = std::move(part);
  return Result(std::make_unique<Result::State>(state_, std::move(statement)));
}

}  // namespace tarn
