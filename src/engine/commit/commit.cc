#include "engine/commit/commit.h"

#include "base/limits.h"
#include "base/time.h"
#include "engine/commit/rebase.h"
#include "engine/commit/turns.h"
#include "engine/dml/insert.h"
#include "engine/duck/errors.h"
#include "format/table/conflicts.h"
#include "format/table/uncommitted_table.h"

namespace tarn::engine {
namespace {

bool Rebase(ClientContext& context, const table::Table& base, const table::Table& winner,
            table::Change& change, table::PendingFiles& pending,
            const RebaseState& rebase_state) try {
  winner.CheckWritable();
  return (!change.state || (rebase_state && rebase_state(base, winner, change, pending))) &&
         RebaseRows(context, base, winner, change, pending);
} catch (const std::exception& exception) {
  // VACUUM has removed a file of the base.
  if (duck::Translate(exception).sqlstate() != sqlstate::kNoFile) throw;
  return false;
}

}  // namespace

std::optional<table::Version> Commit(ClientContext& context, table::TablePtr table,
                                     table::Change change, table::PendingFiles& pending,
                                     const RebaseState& rebase_state) {
  if (table::UncommittedTable::Committed(table) != table)
    return table->committer().Commit(change, pending);
  CommitCounts& counts = CommitCounts::Of(*context.db);
  const std::string state_folder = table::StateFolder(*table);
  Turn turn(context);
  // Every attempt looks for a turn after it has loaded its base. So at most one of the writers that
  // missed a new claim can commit, because that commit outdates the bases of the others.
  const auto wait_for_turn = [&] {
    if (table->current() != nullptr) WaitForTurn(context, state_folder);
  };
  change.before_retry = wait_for_turn;
  int64_t rebased_at_ms = 0;
  for (int attempt = 1;; ++attempt) {
    wait_for_turn();
    try {
      std::optional<table::Version> version = table->committer().Commit(change, pending);
      counts.Add(
          table->name(),
          {.commits = 1, .rows = change.intent.changes_rows ? CountRows(change.files.added) : 0});
      return version;
    } catch (const table::CommitConflict& conflict) {
      counts.Add(table->name(), {.conflicts = 1});
      if (attempt == limits::kCommitAttempts || table->current() == nullptr) throw;
      if (attempt > 1) turn.AfterLoss(state_folder, NowMillis() - rebased_at_ms);
      rebased_at_ms = NowMillis();
      table::TablePtr winner = table->Reload();
      // No turn is to be claimed in the folder of a table that has been dropped.
      if (!winner || winner->uuid() != table->uuid())
        throw Error(conflict.sqlstate(), std::string(conflict.message()));
      if (!Rebase(context, *table, *winner, change, pending, rebase_state)) throw;
      table = std::move(winner);
    }
  }
}

CommitCounts& CommitCounts::Of(dd::DatabaseInstance& db) {
  return *db.GetObjectCache().GetOrCreate<CommitCounts>(ObjectType());
}

void CommitCounts::Add(const std::string& table, const Totals& more) {
  const std::scoped_lock lock(mutex_);
  Totals& totals = by_table_[table];
  totals.commits += more.commits;
  totals.rows += more.rows;
  totals.conflicts += more.conflicts;
}

std::map<std::string, CommitCounts::Totals> CommitCounts::ByTable() const {
  const std::scoped_lock lock(mutex_);
  return by_table_;
}

}  // namespace tarn::engine
