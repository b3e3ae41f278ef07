#include "sql/commands/commands.h"

#include "base/error.h"
#include "base/text.h"
#include "table/history.h"

namespace tarn::sql {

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
