#include "cdc/auto_cdc.h"

#include "base/text.h"
#include "cdc/apply.h"
#include "cdc/change_log/log_summary.h"
#include "cdc/events/auto_cdc_sink.h"
#include "cdc/state/tombstones.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"

namespace tarn::cdc {
namespace {

bool UsesColumns(const dd::ParsedExpression& expr) {
  bool uses = expr.GetExpressionClass() == dd::ExpressionClass::COLUMN_REF;
  dd::ParsedExpressionIterator::EnumerateChildren(
      expr, [&](const dd::ParsedExpression& child) { uses |= UsesColumns(child); });
  return uses;
}

// A snapshot deletes every row that it lacks, so a snapshot that may be incomplete is refused.
Sequence SequenceOfSnapshot(ClientContext& context, const AutoCdcClauses& clauses,
                            const EventSource& source, const AutoCdcSink& sink) {
  if (const auto lost = duck::EnvironmentOf(context).warning_counter.FirstLoss())
    Fail(sqlstate::kBadFile, "A snapshot must be read whole. {}", *lost);
  if (sink.common_sequence()) return *sink.common_sequence();
  const std::optional<Value> sequence =
      clauses.allows_empty ? source.SequenceOfEmptySnapshot(context, clauses) : std::nullopt;
  if (!sequence) {
    Fail(sqlstate::kBadData,
         "The snapshot is empty, and would delete every row. If that is meant, give its source "
         "WITH ('allow_empty' = true), and a constant to SEQUENCE BY.");
  }
  const Sequence encoded = Sequence::Of(*sequence);
  if (encoded.bytes.empty()) Fail(sqlstate::kNullValue, "The snapshot has a null sequence");
  return encoded;
}

void WarnAboutCounts(const Counts& counts, std::vector<std::string>& warnings) {
  if (counts.ties > 0) {
    WarnOnce(
        warnings,
        Format("{} had different upserts at one sequence, and the later arrival won. SEQUENCE BY "
               "is too coarse to order them.",
               Count(counts.ties, "key")));
  }
  if (counts.tied_deletes > 0) {
    WarnOnce(
        warnings,
        Format("{} had a delete and an upsert at one sequence, and the upsert won. SEQUENCE BY is "
               "too coarse to order them.",
               Count(counts.tied_deletes, "key")));
  }
  if (counts.incomplete > 0) {
    WarnOnce(
        warnings,
        Format("{} began with a column that no event has listed. That column has no earlier value "
               "to keep, so it stays unset until an event gives it a value.",
               Count(counts.incomplete, "row")));
  }
}

}  // namespace

bool ContainsName(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& n) { return EqualsFolded(n, name); });
}

bool AutoCdcClauses::Stores(std::string_view column) const {
  return columns.Has(column) && !EqualsFolded(column, list_column.value_or(""));
}

AutoCdcClauses AutoCdcClauses::Copy() const {
  const auto copy = [](const ParsedExpr& expr) { return expr ? expr->Copy() : nullptr; };
  return {.keys = keys,
          .sequence = copy(sequence),
          .delete_when = copy(delete_when),
          .truncate_when = copy(truncate_when),
          .columns = columns,
          .ignore_null = ignore_null,
          .list_column = list_column,
          .tracked = tracked,
          .is_snapshot = is_snapshot,
          .allows_empty = allows_empty,
          .reads_log = reads_log,
          .truncates_by_default = truncates_by_default};
}

bool AppliesDeletes(const AutoCdcClauses& clauses) {
  return clauses.delete_when && UsesColumns(*clauses.delete_when);
}

void EventSource::Drain(ClientContext& context, QueryNodePtr query, duck::Sink& sink) const {
  duck::Drain(context, std::move(query), sink);
}

std::optional<Value> EventSource::SequenceOfEmptySnapshot(ClientContext& context,
                                                          const AutoCdcClauses& clauses) const {
  if (UsesColumns(*clauses.sequence)) return std::nullopt;
  return duck::Evaluate(context, clauses.sequence->Copy());
}

UncommittedWrite RunAutoCdc(ClientContext& context, const AutoCdcClauses& clauses,
                            const EventSource& source, TargetTable& table,
                            table::PendingFiles& pending) {
  duck::Environment& environment = duck::EnvironmentOf(context);
  storage::ObjectStore& store = *environment.io.store;
  const State stored =
      (table.table() ? LoadState(store, *table.table()) : std::nullopt).value_or(State());
  AutoCdcSink sink(context, clauses, source, table, stored);
  source.Drain(context, sink.Query(), sink);

  Target target = sink.target();
  State state = sink.state();
  Events events = sink.TakeEvents();
  Counts counts{.skipped = environment.warning_counter.skipped()};
  std::vector<Sequence> truncates = sink.truncates();
  counts.events = std::ssize(truncates);
  counts.stale = std::ranges::count_if(truncates, [&](const Sequence& truncate) {
    return truncate.bytes <= state.truncate_watermark;
  });
  if (clauses.is_snapshot && source.has_snapshot()) {
    const Sequence& truncate =
        truncates.emplace_back(SequenceOfSnapshot(context, clauses, source, sink));
    if (truncate.bytes <= state.last_snapshot) {
      environment.Warn(
          Format("The snapshot at {} is no newer than the latest of {}, and was passed over.",
                 truncate.value.ToString(), target.table->name()));
      counts.events = counts.stale = static_cast<int64_t>(events->Count());
      events->Reset();
    }
    state.last_snapshot = std::max(state.last_snapshot, truncate.bytes);
  }
  const LogOutcome log =
      FinishLogs(context, clauses, sink, target, state, *events, truncates, pending);
  RaiseTruncateWatermark(context, std::move(truncates), target, state, *events);
  ExpireTombstones(store, target, state.files);

  Applied applied = Apply(context, target, std::move(events), AsLiveFiles(state.files), pending);
  counts += applied.counts;
  log.CheckOrder(counts);
  // In a change feed, the old and the new image of every update have the same sequence.
  if (!sink.sources().feeds.empty()) counts.tied_deletes = 0;
  WarnAboutCounts(counts, environment.warnings);
  table::Change& change = applied.change;
  if (sink.schema() != target.table->schema()) change.metadata.schema = sink.schema();
  change.operation = "AUTO CDC";
  state.files.insert(state.files.end(), applied.state_files.begin(), applied.state_files.end());
  if (!applied.state_files.empty()) MergeStateFiles(context, target, state.files, pending);
  const bool has_effect = !change.files.empty() || !applied.state_files.empty() ||
                          change.metadata.schema || !target.new_truncate_watermark.empty() ||
                          log.needs_commit;
  return {.table = target.loaded,
          .change = std::move(change),
          .state = std::move(state),
          .counts = counts,
          .has_effect = has_effect};
}

}  // namespace tarn::cdc
