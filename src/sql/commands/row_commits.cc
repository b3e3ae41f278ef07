#include "sql/commands/row_commits.h"

#include "base/error.h"
#include "base/text.h"
#include "cdc/state/guards.h"
#include "cdc/state/manual_deletes.h"
#include "cdc/uncommitted_write.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "format/table/history/versions.h"

namespace tarn::sql {

std::optional<table::Version> CommitRows(ClientContext& context, const table::TablePtr& table,
                                         const std::string& operation, engine::EditResult& edited,
                                         table::PendingFiles& pending) {
  table::Change& change = edited.change;
  if (change.files.empty()) return std::nullopt;
  change.operation = operation;
  change.read = engine::TablesOf(context).reads()->Of(*table);
  if (edited.updated > 0) cdc::CheckMayUpdate(duck::StoreOf(context), *table);
  cdc::RecordManualDeletes(context, table, edited.deleted_rows, change, pending);
  return cdc::Commit(context, table, change, pending);
}

Outcome WithVersion(Outcome outcome, const std::optional<table::Version>& version) {
  if (version) {
    outcome.summary += Format(" (version {})", table::Label(*version));
    outcome.counts["version"] = table::Label(*version);
  }
  return outcome;
}

Outcome DescribeApply(const std::string& table, const cdc::Counts& counts,
                      const std::optional<table::Version>& version) {
  Outcome outcome{Format("Applied {} to {}: {} stale, {} inserted, {} updated, {} deleted",
                         Count(counts.events, "event"), table, counts.stale, counts.inserted,
                         counts.updated, counts.deleted),
                  {{"events", counts.events},
                   {"stale", counts.stale},
                   {"inserted", counts.inserted},
                   {"updated", counts.updated},
                   {"deleted", counts.deleted},
                   {"ties", counts.ties + counts.tied_deletes}}};
  if (counts.skipped > 0) {
    outcome.summary += Format(", {} skipped", Count(counts.skipped, "other record"));
    outcome.counts["skipped"] = counts.skipped;
  }
  return WithVersion(std::move(outcome), version);
}

}  // namespace tarn::sql
