#include "frontend/monitor/snapshot.h"

#include <unistd.h>

#include <fstream>

#include "base/json.h"
#include "base/name_table.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::monitor {
namespace {

using Phase = FlowState::Phase;

constexpr NameAndValue<Phase> kPhaseNames[] = {
    {"behind", Phase::kBehind},   {"running", Phase::kRunning}, {"up to date", Phase::kUpToDate},
    {"waiting", Phase::kWaiting}, {"failed", Phase::kFailed},   {"blocked", Phase::kBlocked},
    {"no flow", Phase::kNoFlow}};

// See proc_pid_statm(5).
uint64_t ResidentBytes() {
  uint64_t total_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * ::sysconf(_SC_PAGESIZE);
}

std::string Label(std::string_view name, std::string_view value) {
  std::string text = Format("{}=\"", name);
  for (const char c : AsText(value)) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

// Writes metrics in the text exposition format, version 0.0.4.
class MetricsWriter {
 public:
  // Begins a metric. By Prometheus's convention, the name says whether it is a counter.
  void Begin(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += Format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                    name.ends_with("_total") ? "counter" : "gauge");
  }
  void Add(const std::string& labels, auto value) {
    text_ += labels.empty() ? Format("{} {}\n", name_, value)
                            : Format("{}{{{}}} {}\n", name_, labels, value);
  }
  void AddMetric(std::string_view name, std::string_view help, auto value) {
    Begin(name, help);
    Add("", value);
  }

  const std::string& text() const { return text_; }

 private:
  std::string_view name_;
  std::string text_;
};

double InSeconds(int64_t millis) { return static_cast<double>(millis) / 1000; }

void WriteFlows(const std::vector<FlowState>& flows, MetricsWriter& metrics) {
  const auto labels_of = [](const FlowState& flow) {
    return Label("table", flow.table) + "," + Label("flow", flow.flow);
  };
  const auto add = [&](std::string_view name, std::string_view help, auto value_of) {
    metrics.Begin(name, help);
    for (const FlowState& flow : flows) metrics.Add(labels_of(flow), std::invoke(value_of, flow));
  };
  add("tarn_flow_lag_seconds", "The age of the oldest input that the flow has not committed.",
      [](const FlowState& flow) { return InSeconds(flow.lag_ms); });
  add("tarn_flow_rows_total", "The rows that the flow has read.", &FlowState::rows);
  add("tarn_flow_rejected_rows_total", "The rows that the flow has dropped or quarantined.",
      &FlowState::rejected);
  add("tarn_flow_batches_total", "The batches that the flow has finished.", &FlowState::batches);
  add("tarn_flow_errors_total", "The attempts at a batch that have failed.", &FlowState::errors);
  metrics.Begin("tarn_flow_last_success_timestamp_seconds", "When the flow last finished a batch.");
  for (const FlowState& flow : flows) {
    if (flow.success_at_ms) metrics.Add(labels_of(flow), InSeconds(*flow.success_at_ms));
  }
  metrics.Begin("tarn_flow_state", "1 for the state that the flow is in, and 0 for the others.");
  for (const FlowState& flow : flows) {
    for (const auto& [name, phase] : kPhaseNames)
      metrics.Add(labels_of(flow) + "," + Label("state", name), flow.phase == phase ? 1 : 0);
  }
}

void WriteReplicas(const std::vector<FlowState>& flows, MetricsWriter& metrics) {
  std::map<std::string, ReplicaState> replicas;
  for (const FlowState& flow : flows) {
    if (flow.replica) replicas[Label("replica", flow.table)] = *flow.replica;
  }
  if (replicas.empty()) return;
  metrics.Begin("tarn_replica_lag_bytes",
                "The source's log that the replica's tables have yet to follow.");
  for (const auto& [label, replica] : replicas) metrics.Add(label, replica.lag_bytes);
  metrics.Begin("tarn_replica_retained_log_bytes",
                "The log that the source keeps for the replica.");
  for (const auto& [label, replica] : replicas) metrics.Add(label, replica.retained_log_bytes);
  metrics.Begin("tarn_replica_tables", "The replica's tables that are in each state.");
  for (const auto& [label, replica] : replicas) {
    for (const char* state : {"copying", "current", "stopped", "dropped"})
      metrics.Add(label + "," + Label("state", state),
                  std::ranges::count(replica.tables, state, &ReplicaState::Table::state));
  }
}

Json ReplicaJson(const ReplicaState& replica, bool shows_messages) {
  Json json = {{"lag_bytes", replica.lag_bytes},
               {"retained_log_bytes", replica.retained_log_bytes},
               {"oldest_writer", replica.oldest_writer},
               {"tables", Json::array()}};
  for (const ReplicaState::Table& table : replica.tables) {
    json["tables"].push_back({{"table", table.table},
                              {"state", table.state},
                              {"copied_percent", table.copied_percent},
                              {"note", shows_messages ? Json(table.note) : Json()}});
  }
  return json;
}

void WriteTables(const Snapshot& snapshot, MetricsWriter& metrics) {
  using Commits = DatabaseActivity::Commits;
  // A counter that appeared only with its first commit would hide that commit from rate().
  std::map<std::string, Commits> tables = snapshot.database.tables;
  for (const FlowState& flow : snapshot.flows) {
    if (flow.kind != "replica") tables.try_emplace(flow.table);
  }
  const auto add = [&](std::string_view name, std::string_view help, int64_t Commits::* count) {
    metrics.Begin(name, help);
    for (const auto& [table, commits] : tables) metrics.Add(Label("table", table), commits.*count);
  };
  add("tarn_table_commits_total", "The commits that this process has made to the table.",
      &Commits::commits);
  add("tarn_table_written_rows_total", "The rows that those commits wrote, apart from compaction.",
      &Commits::rows);
  add("tarn_table_conflicts_total", "The commits that another writer's came before.",
      &Commits::conflicts);
}

}  // namespace

std::string ToMetrics(const Snapshot& snapshot) {
  MetricsWriter metrics;
  if (snapshot.server) {
    metrics.AddMetric("tarn_server_connections", "The clients that are logged in.",
                      snapshot.server->connections);
    metrics.AddMetric("tarn_server_queries_total", "The queries that clients have sent.",
                      snapshot.server->queries);
    metrics.AddMetric("tarn_server_errors_total", "The errors that clients were sent.",
                      snapshot.server->errors);
  } else {
    WriteFlows(snapshot.flows, metrics);
    WriteReplicas(snapshot.flows, metrics);
    metrics.AddMetric("tarn_pipeline_last_reload_successful",
                      "0 if the pipeline's files did not load at the last SIGHUP.",
                      snapshot.reload_error ? 0 : 1);
  }
  WriteTables(snapshot, metrics);
  metrics.AddMetric("tarn_memory_used_bytes", "The memory in use that counts against the limit.",
                    snapshot.database.memory_bytes);
  metrics.AddMetric("tarn_memory_limit_bytes", "The memory limit.",
                    snapshot.database.memory_limit_bytes);
  metrics.AddMetric("process_resident_memory_bytes", "All the memory that the process has in RAM.",
                    ResidentBytes());
  return metrics.text();
}

std::string ToStatusJson(const Snapshot& snapshot, bool shows_messages) {
  const auto error_json = [&](const Error& error) {
    return Json{{"sqlstate", error.sqlstate()},
                {"message", shows_messages ? Json(error.message()) : Json()}};
  };
  const auto time_json = [](std::optional<int64_t> millis) {
    return millis ? Json(*millis) : Json();
  };
  Json json = {{"title", snapshot.title},
               {"now_ms", NowMillis()},
               {"memory_bytes", ResidentBytes()},
               {"memory_limit_bytes", snapshot.database.memory_limit_bytes},
               {"flows", Json::array()},
               {"tables", Json::array()}};
  for (const FlowState& flow : snapshot.flows) {
    json["flows"].push_back({{"flow", flow.flow},
                             {"table", flow.table},
                             {"kind", flow.kind},
                             {"inputs", flow.inputs},
                             {"upstream", flow.upstream},
                             {"state", NameByValue<Phase>(kPhaseNames, flow.phase)},
                             {"lag_ms", flow.lag_ms},
                             {"rows", flow.rows},
                             {"rows_in_last_minute", flow.rows_in_last_minute},
                             {"error", flow.error ? error_json(*flow.error) : Json()},
                             {"error_at_ms", time_json(flow.error_at_ms)},
                             {"retry_at_ms", time_json(flow.retry_at_ms)}});
    if (flow.refresh)
      json["flows"].back()["refresh"] = {{"method", flow.refresh->method},
                                         {"reason", flow.refresh->reason}};
    if (flow.replica) json["flows"].back()["replica"] = ReplicaJson(*flow.replica, shows_messages);
  }
  for (const auto& [table, commits] : snapshot.database.tables)
    json["tables"].push_back(
        {{"table", table}, {"commits", commits.commits}, {"rows", commits.rows}});
  if (snapshot.reload_error) json["reload_error"] = error_json(*snapshot.reload_error);
  if (const auto& server = snapshot.server)
    json["server"] = {{"connections", server->connections},
                      {"queries", server->queries},
                      {"errors", server->errors}};
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tarn::monitor
