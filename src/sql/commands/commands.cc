#include "sql/commands/commands.h"

#include "base/error.h"
#include "base/text.h"
#include "cdc/other_commands.h"
#include "lake/tables.h"
#include "table/history.h"

namespace tarn::sql {

std::optional<table::Version> CommitRows(ClientContext& context, const table::TablePtr& table,
                                         const std::string& operation, lake::Edited& edited,
                                         table::PendingFiles& pending) {
  table::Change& change = edited.change;
  if (!change.touches_files()) return std::nullopt;
  change.operation = operation;
  change.read = lake::TablesOf(context).reads()->Of(*table);
  cdc::RememberDeletes(context, table, edited.deleted_rows, change, pending);
  return table->Commit(change, pending);
}

int64_t ParseDuration(const Syntax& duration, int64_t least) {
  constexpr std::pair<std::string_view, int64_t> kUnits[] = {
      {"minute", 60'000}, {"hour", 3'600'000}, {"day", 86'400'000}};
  const std::string unit = duration.Words().back();
  for (const auto& [name, millis] : kUnits) {
    if (Lower(unit) == name || Lower(unit) == Format("{}s", name)) {
      return duration.Integer(least, INT32_MAX, unit) * millis;
    }
  }
  Fail(sqlstate::kSyntax, "A retention is in DAYS, HOURS or MINUTES, not {}", unit);
}

Outcome WithVersion(Outcome outcome, const std::optional<table::Version>& version) {
  if (version) {
    outcome.summary += Format(" (version {})", table::Label(*version));
    outcome.counts["version"] = table::Label(*version);
  }
  return outcome;
}

Outcome DescribeApply(const std::string& table, const cdc::Report& report) {
  const cdc::Counts& counts = report.counts;
  return WithVersion({Format("Applied {} to {}: {} stale, {} inserted, {} updated, {} deleted",
                             Count(counts.events, "event"), table, counts.stale, counts.inserted,
                             counts.updated, counts.deleted),
                      {{"events", counts.events},
                       {"stale", counts.stale},
                       {"inserted", counts.inserted},
                       {"updated", counts.updated},
                       {"deleted", counts.deleted},
                       {"ties", counts.ties}}},
                     report.version);
}

Name OptionalName(const Syntax& syntax, std::string_view rule) {
  const auto clause = syntax.Find(rule);
  return clause ? ParseName(clause->Get("TarnName")) : Name();
}

}  // namespace tarn::sql
