#include "frontend/cli/pipeline.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/name_table.h"
#include "base/text.h"
#include "frontend/cli/listen.h"
#include "frontend/cli/live_line.h"
#include "frontend/cli/on_signal.h"

namespace tarn::cli {
namespace {

using Outcome = FlowReport::Outcome;

std::string Seconds(int64_t millis) {
  return Format("{:.2f} s", static_cast<double>(millis) / 1000);
}

std::string ProgressBar(int percent) {
  constexpr int kCells = 20;
  const int full = percent * kCells / 100;
  return Format("copying [{}{}] {}%, ", std::string(full, '#'), std::string(kCells - full, '-'),
                percent);
}

std::string NameOf(Outcome outcome) {
  constexpr NameAndValue<Outcome> kNames[] = {
      {"up to date", Outcome::kUpToDate}, {"done", Outcome::kDone},
      {"waiting", Outcome::kWaiting},     {"failed", Outcome::kFailed},
      {"skipped", Outcome::kSkipped},     {"no flow", Outcome::kNoFlow}};
  return std::string(NameByValue<Outcome>(kNames, outcome));
}

std::string Describe(const FlowReport& report) {
  std::vector<std::string> parts;
  if (report.outcome == Outcome::kNoFlow) return "no flow writes this table";
  if (report.outcome != Outcome::kDone)
    parts.emplace_back(report.outcome == Outcome::kWaiting ? "waiting for input"
                                                           : NameOf(report.outcome));
  if (report.batches == 0) return parts.at(0);
  std::vector<std::string> counts;
  for (const char* name : {"inserted", "updated", "deleted", "stale", "rejected"}) {
    if (report.counts.at(name) > 0) counts.push_back(Format("{} {}", report.counts.at(name), name));
  }
  for (const auto& [name, count] : report.violations) {
    if (count > 0) counts.push_back(Format("{} against {}", count, name));
  }
  parts.push_back(Count(report.counts.at("rows"), "row") +
                  (counts.empty() ? "" : " (" + Join(counts, ", ") + ")"));
  if (report.batches > 1) parts.push_back(Format("{} batches", report.batches));
  parts.push_back(Seconds(report.elapsed_ms));
  if (report.version) parts.push_back(Format("version {}", *report.version));
  return Join(parts, ", ");
}

Logger::Fields FieldsOf(const char* event, const FlowReport& report) {
  Logger::Fields fields = {{"event", JsonString(event)},
                           {"flow", JsonString(report.flow)},
                           {"table", JsonString(report.table)},
                           {"outcome", JsonString(NameOf(report.outcome))},
                           {"batches", std::to_string(report.batches)},
                           {"elapsed_ms", std::to_string(report.elapsed_ms)}};
  for (const auto& [name, count] : report.counts) fields.emplace_back(name, std::to_string(count));
  std::vector<std::string> violations;
  for (const auto& [name, count] : report.violations)
    violations.push_back(Format("{}:{}", JsonString(name), count));
  if (!violations.empty()) fields.emplace_back("violations", "{" + Join(violations, ",") + "}");
  if (report.version) fields.emplace_back("version", std::to_string(*report.version));
  if (report.refresh) {
    fields.emplace_back("refresh", JsonString(report.refresh->method));
    fields.emplace_back("refresh_reason", JsonString(report.refresh->reason));
  }
  return fields;
}

// A run that is not continuous ends with a line for each flow, so text output skips its successful
// batches.
void ReportBatch(const FlowReport& report, bool is_continuous, const Logger& log) {
  const Logger::Fields flow = {{"flow", JsonString(report.flow)},
                               {"table", JsonString(report.table)}};
  if (report.error)
    log.Report(
        Error(report.error->sqlstate(), Format("{}: {}", report.flow, report.error->message())),
        flow);
  for (const std::string& warning : report.warnings)
    log.Warn(Format("{}: {}", report.flow, warning), flow);
  // A report with no batch, error or warning says that a failure is over.
  const bool has_recovered = !report.error && report.warnings.empty() && is_continuous;
  if (has_recovered || (report.outcome == Outcome::kDone && (is_continuous || log.is_json())))
    log.Info(Format("{}: {}", report.flow, Describe(report)), FieldsOf("batch", report));
}

void ReportReload(const std::optional<Error>& error, const Logger& log) {
  const Logger::Fields fields = {{"event", JsonString("reload")}};
  if (!error) return log.Info("Reloaded the pipeline", fields);
  log.Report(
      Error(error->sqlstate(),
            Format("The pipeline was not reloaded, and runs as it was. {}", error->message())),
      fields);
}

}  // namespace

bool RunPipeline(const Database& database, Pipeline& pipeline, RunArguments arguments,
                 const Logger& log) {
  RunOptions& options = arguments.options;
  const auto activity = [&]() -> std::string {
    const auto [flow, rows, elapsed_ms, percent] = pipeline.activity();
    if (flow.empty()) return options.continuous ? "Waiting for input. Ctrl-C stops." : "";
    return Format("{}: {}{}, {:.1f} s", Excerpt(flow), percent ? ProgressBar(*percent) : "",
                  Count(rows, "row"), static_cast<double>(elapsed_ms) / 1000);
  };
  std::mutex mutex;  // Guards `reload_error`.
  std::optional<Error> reload_error;
  const auto snapshot = [&] {
    const std::scoped_lock lock(mutex);
    return monitor::Snapshot{.title = arguments.title,
                             .database = database.activity(),
                             .flows = pipeline.flows(),
                             .reload_error = reload_error};
  };
  std::vector<FlowReport> reports;
  {
    const OnSignal stop({SIGINT, SIGTERM}, OnSignal::kOnce, [&] { pipeline.Stop(); });
    const OnSignal reload(options.continuous ? std::vector{SIGHUP} : std::vector<int>(),
                          OnSignal::kAlways, [&] { pipeline.Reload(); });
    const auto monitor = Listen(arguments.listen, snapshot, log);
    LiveLine line(log.is_json() ? std::function<std::string()>() : activity);
    options.on_batch = [&](const FlowReport& report) {
      line.Above([&] { ReportBatch(report, options.continuous, log); });
    };
    options.on_reload = [&](const std::optional<Error>& error) {
      line.Above([&] { ReportReload(error, log); });
      const std::scoped_lock lock(mutex);
      reload_error = error;
    };
    reports = pipeline.Run(options);
  }
  for (const FlowReport& report : reports) {
    if (report.outcome == Outcome::kWaiting) ReportBatch(report, false, log);
  }
  size_t width = 0;
  for (const FlowReport& report : reports)
    width = std::max(width, log.is_json() ? 0 : report.flow.size() + 1);
  for (const FlowReport& report : reports)
    log.Info(Format("{:<{}} {}", report.flow + ":", width, Describe(report)),
             FieldsOf("flow", report));
  return std::ranges::none_of(reports, [&](const FlowReport& report) {
    return report.outcome == Outcome::kFailed ||
           (report.outcome == Outcome::kSkipped && !options.continuous);
  });
}

bool CheckPipeline(Pipeline& pipeline, const Logger& log) {
  const std::vector<FlowPlan> plans = pipeline.Check();
  std::string graph;
  for (size_t i = 0; i < plans.size(); ++i) {
    const FlowPlan& plan = plans[i];
    if (i == 0 || plans[i - 1].table != plan.table) graph += plan.table + "\n";
    const bool is_last = i + 1 == plans.size() || plans[i + 1].table != plan.table;
    graph += Format("{}─ {} ({}){}\n", is_last ? "└" : "├", plan.flow, plan.kind,
                    plan.error             ? ": fails"
                    : plan.kind == "table" ? ": no flow writes it"
                    : plan.is_checked      ? ""
                                           : ": not checked, for lack of input");
    for (const std::string& input : plan.inputs)
      graph += Format("{}    ◀ {}\n", is_last ? " " : "│", input);
    if (plan.refresh)
      graph += Format("     Refresh: {}. {}\n", plan.refresh->method, plan.refresh->reason);
  }
  if (std::fputs(graph.c_str(), stdout) < 0 || std::fflush(stdout) != 0)
    Fail(sqlstate::kIo, "Cannot write the graph");
  for (const FlowPlan& plan : plans) {
    ReportBatch(
        {.flow = plan.flow, .table = plan.table, .warnings = plan.warnings, .error = plan.error},
        false, log);
  }
  return std::ranges::none_of(plans, [](const FlowPlan& plan) { return plan.error.has_value(); });
}

bool ShowPipelineStatus(Pipeline& pipeline, std::optional<int64_t> max_lag_ms, OutputFormat format,
                        const Logger& log) {
  Result status = pipeline.Status();
  PrintRows(status, format, stdout);
  std::fflush(stdout);
  const int64_t lag_ms = status.counts().at("lag_ms");
  const bool is_late = max_lag_ms && lag_ms > *max_lag_ms;
  if (is_late)
    log.Warn(Format("Some input has waited {}, which is more than --max-lag", Seconds(lag_ms)), {});
  return !is_late && status.counts().at("stuck") + status.counts().at("failed") == 0;
}

}  // namespace tarn::cli
