#include "pipeline/sources/topics/topic_options.h"

#include "base/time.h"
#include "pipeline/sources/input.h"

namespace tarn::pipeline {

TopicOptions TopicOptions::Take(OptionMap& options, const Script& script) {
  TopicOptions taken;
  for (const std::string& key : connector::Broker::OptionKeys())
    taken.connection.insert(options.extract(key));
  script.ResolvePathsIn(taken.connection);
  OptionMap rules;
  for (const char* key : {"start", "on_gap", "max_bytes", "timeout"})
    rules.insert(options.extract(key));
  taken.skips_gaps = FindWord(rules, "on_gap", {"fail", "skip"}) == "skip";
  taken.max_bytes = MaxBatchBytes(rules, "256MB");
  const std::string timeout = FindText(rules, "timeout").value_or("30s");
  taken.timeout_ms = ParseDuration(timeout).value_or(0);
  if (taken.timeout_ms <= 0) FailOption("timeout", "a time such as '30s'", timeout);
  const std::optional<std::string> start = FindText(rules, "start");
  if (!start) return taken;
  taken.start = EqualsFolded(*start, "earliest") ? kEarliest
                : EqualsFolded(*start, "latest") ? kLatest
                                                 : kTime;
  if (taken.start != kTime) return taken;
  const std::optional<Timestamp> time = ParseTimestamp(*start);
  if (!time || !time->has_offset)
    FailOption("start", "earliest, latest, or a time with a zone, as in '2026-03-01 12:00:00+00'",
               *start);
  taken.start_ms = static_cast<int64_t>(time->nanos / 1'000'000);
  return taken;
}

}  // namespace tarn::pipeline
