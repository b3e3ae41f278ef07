#include "cdc/change_log/log_summary.h"

#include "base/text.h"
#include "cdc/change_log/key_changes.h"

namespace tarn::cdc {
namespace {

bool HasEventAt(const Target& target, const dd::ColumnDataCollection& events,
                const std::string& sequence) {
  for (const DataChunk& chunk : events.Chunks({target.ColumnOf(Target::kSequence)})) {
    const auto* sequences = FlatVector::GetData<string_t>(chunk.data[0]);
    if (std::find(sequences, sequences + chunk.size(), string_t(sequence)) !=
        sequences + chunk.size())
      return true;
  }
  return false;
}

// A truncate or a snapshot of one source table would also delete the rows of any other source
// table.
void CheckOneSourceTable(const Target& target, const State& state, const char* what,
                         const char* advice) {
  if (state.logs.size() < 2) return;
  Fail(sqlstate::kBadState,
       "{} has rows of both {} and {}, and {} of one of them would delete the other's. {} Nothing "
       "was committed.",
       target.table->name(), state.logs.begin()->first, state.logs.rbegin()->first, what, advice);
}

void CheckMayCarry(const AutoCdcClauses& clauses, bool uses_log_positions) {
  if (uses_log_positions && AppliesDeletes(clauses) &&
      (clauses.list_column || (clauses.ignore_null && clauses.ignore_null->names.empty())))
    return;
  Fail(sqlstate::kUnsupported,
       "A row has changed its key, and must take the large values that did not change from its old "
       "key. That needs the log's deletes, SEQUENCE BY _sequence in the order of the log's "
       "positions, and COLUMNS TO UPDATE _columns. Nothing was committed.");
}

// Fails if a snapshot that passes for the target's first is newer than all the target's rows.
void CheckIsFirst(ClientContext& context, const Target& target,
                  const files::LogPosition& snapshot) {
  if (!IsOlderThan(context, target, snapshot)) return;
  Fail(
      sqlstate::kBadState,
      "The events have a snapshot that is newer than the rows of {}, which has no record of its "
      "earlier snapshots. To replace those rows with it, give the source 'epoch' = {}; to keep the "
      "rows that it lacks, give 'snapshots' = 'merge' too. Nothing was committed.",
      target.table->name(), snapshot.epoch + 1);
}

std::string Encode(const files::LogPosition& position) {
  return Sequence::Of(position.ToValue()).bytes;
}

// A truncate or a snapshot of one source table must not make a new source table's events stale.
void CheckIsAboveWatermark(const Target& target, const State& state, const std::string& source,
                           const files::LogPosition& lowest) {
  if (Encode(lowest) >= state.truncate_watermark) return;
  Fail(sqlstate::kBadState,
       "The events of {} lie below a truncate or a snapshot of another source table of {}, so they "
       "would count as stale. Give their source a higher 'epoch' than that table's. "
       "Nothing was committed.",
       source, target.table->name());
}

// Returns the positions of the columns that a changed key may need from its old key. `unchanged`
// has the logs' columns in which some event has left out an unchanged value.
std::vector<size_t> ColumnsToCarry(const LogQuery& query, const std::set<std::string>& unchanged,
                                   Target& target) {
  std::vector<size_t> columns;
  for (FieldToReconcile& field : target.fields) {
    if (field.path.empty()) continue;
    const bool is_unchanged =
        std::ranges::any_of(query.InputsOf(target.columns[field.path[0]].name),
                            [&](const std::string& input) { return unchanged.contains(input); });
    // If events lack a column for any other reason, the source has added or dropped the column.
    field.may_be_unwritten |= !is_unchanged && (!target.has_lists || query.takes_logs_list());
    if (is_unchanged && field.path.size() == 1) columns.push_back(field.path[0]);
  }
  return columns;
}

std::vector<std::string> SortedTruncates(const State& state,
                                         const std::vector<Sequence>& truncate_sequences) {
  std::vector<std::string> sorted = {state.truncate_watermark};
  for (const Sequence& truncate : truncate_sequences) sorted.push_back(truncate.bytes);
  std::ranges::sort(sorted);
  return sorted;
}

LogOutcome FinishStoredLog(ClientContext& context, const StoredLog& log, const Target& target,
                           State& state, dd::ColumnDataCollection& events,
                           const std::vector<Sequence>& truncate_sequences,
                           table::PendingFiles& pending) {
  log.CheckSnapshots(context, target);
  log.CheckColumns(target, events);
  if (!target.has_lists || !log.may_omit_values()) return {};
  KeyChangeReport changes{.truncates = SortedTruncates(state, truncate_sequences),
                          .may_omit_values = true,
                          .finds_inserts = true};
  for (const FieldToReconcile& field : target.fields) {
    if (field.path.size() == 1 && !field.is_unstored) changes.columns.push_back(field.path[0]);
  }
  return {.needs_commit = CarryValuesOver(context, target, changes, events, state, pending)};
}

}  // namespace

void LogOutcome::CheckOrder(Counts& counts) const {
  if (reinserts) counts.tied_deletes = 0;
  if (!shares_positions || counts.tied_deletes == 0) return;
  Fail(sqlstate::kUnsupported,
       "A row was both written and deleted at one position of the source's log, so its _sequence "
       "does not say which came last. To order events by file name and line, give the source "
       "'sequence' = 'arrival'. Nothing was committed.");
}

LogOutcome FinishLogs(ClientContext& context, const AutoCdcClauses& clauses,
                      const AutoCdcSink& sink, Target& target, State& state,
                      dd::ColumnDataCollection& events, std::vector<Sequence>& truncate_sequences,
                      table::PendingFiles& pending) {
  if (const StoredLog* stored = sink.stored_log())
    return FinishStoredLog(context, *stored, target, state, events, truncate_sequences, pending);
  if (sink.logs().empty()) return {};
  const auto is_new = [&](const Sequence& truncate) {
    return truncate.bytes > state.truncate_watermark;
  };
  const bool truncates =
      clauses.truncates_by_default && std::ranges::any_of(truncate_sequences, is_new);
  const bool uses_log_positions = sink.uses_log_positions();
  bool replaces = false;
  LogOutcome outcome;
  KeyChangeReport changes;
  std::set<std::string> unchanged;
  const files::LogMemory before = state.logs;
  for (const auto& log : sink.logs()) {
    const files::ChangeLog::Summary summary = log->Finish();
    for (const auto& [table, memory] : summary.memory) {
      if (!before.contains(table) || before.at(table) != memory) state.logs[table] = memory;
    }
    unchanged.insert(summary.unchanged_columns.begin(), summary.unchanged_columns.end());
    changes.may_omit_values |= summary.may_omit_values;
    changes.shares_sequences |= summary.shares_positions;
    outcome.needs_commit |= summary.needs_commit;
    outcome.reinserts |= summary.reinserts && uses_log_positions;
    if (!summary.partial_inserts.empty()) CheckMayCarry(clauses, uses_log_positions);
    if (!uses_log_positions) continue;
    for (const auto& position : summary.partial_inserts)
      changes.partial_inserts.insert(Encode(position));
    for (const auto& position : summary.overlapping_inserts)
      changes.overlapping_inserts.insert(Encode(position));
    for (const auto& position : summary.moving_deletes)
      changes.moving_deletes.insert(Encode(position));
    for (const auto& [source, lowest] : summary.new_tables) {
      if (!before.empty()) CheckIsAboveWatermark(target, state, source, lowest);
    }
    for (const auto& position : summary.unverified_snapshots)
      CheckIsFirst(context, target, position);
    for (const auto& position : summary.new_snapshots) {
      if (!AppliesDeletes(clauses)) break;
      // A query may have filtered out the snapshot's rows.
      const Sequence truncate = Sequence::Of(position.ToValue());
      if (!clauses.reads_log && !HasEventAt(target, events, truncate.bytes)) continue;
      replaces |= is_new(truncate_sequences.emplace_back(truncate));
    }
  }
  if (truncates) {
    CheckOneSourceTable(
        target, state, "a truncate",
        "If that is meant, add APPLY AS TRUNCATE WHEN _op = 't'; if not, filter the "
        "truncates out in a query.");
  }
  if (replaces) {
    CheckOneSourceTable(target, state, "a new snapshot",
                        "Give the source 'snapshots' = 'merge', or start afresh.");
  }
  changes.columns = ColumnsToCarry(sink.log_query(), unchanged, target);
  if (!uses_log_positions) return outcome;
  changes.truncates = SortedTruncates(state, truncate_sequences);
  outcome.needs_commit |= CarryValuesOver(context, target, changes, events, state, pending);
  outcome.shares_positions = changes.shares_sequences;
  return outcome;
}

}  // namespace tarn::cdc
