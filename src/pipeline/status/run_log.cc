#include "pipeline/status/run_log.h"

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/session/tables.h"

namespace tarn::pipeline {
namespace {

constexpr const char* kFunction = "tarn_flow_runs";

std::map<std::string, int64_t> ParseCounts(const Json& json, const char* key) {
  std::map<std::string, int64_t> counts;
  for (const auto& [name, count] : Member(json, key).items())
    counts[name] = As<int64_t>(count, key);
  return counts;
}

dd::vector<Value> RowOf(const LoggedRun& run) {
  const FlowReport& report = run.report;
  dd::vector<Value> row = {Value(report.flow), Value(report.table), TimeValue(run.started_ms),
                           Value::BIGINT(report.elapsed_ms)};
  for (const char* name : {"rows", "rejected", "inserted", "updated", "deleted"})
    row.push_back(report.counts.contains(name) ? Value::BIGINT(report.counts.at(name)) : Value());
  dd::vector<Value> names;
  dd::vector<Value> counts;
  for (const auto& [name, count] : report.violations) {
    names.emplace_back(name);
    counts.push_back(Value::BIGINT(count));
  }
  row.push_back(
      Value::MAP(LogicalType::VARCHAR, LogicalType::BIGINT, std::move(names), std::move(counts)));
  row.push_back(report.version ? Value::BIGINT(*report.version) : Value());
  row.push_back(report.error ? Value(std::string(report.error->sqlstate())) : Value());
  row.push_back(report.error ? Value(std::string(report.error->message())) : Value());
  row.push_back(report.refresh ? Value(report.refresh->method) : Value());
  row.push_back(report.refresh ? Value(report.refresh->reason) : Value());
  return row;
}

TableRefPtr BindFlowRuns(ClientContext& context, dd::TableFunctionBindInput& input) {
  input.binder->SetAlwaysRequireRebind();
  std::vector<dd::vector<Value>> rows;
  RunLog log(engine::TablesOf(context).registry().warehouse());
  for (const LoggedRun& run : log.All()) rows.push_back(RowOf(run));
  const LogicalType text = LogicalType::VARCHAR;
  const LogicalType number = LogicalType::BIGINT;
  return duck::Subquery(
      duck::Rows({"flow", "table_name", "started_at", "elapsed_ms", "rows", "rejected", "inserted",
                  "updated", "deleted", "violations", "version", "sqlstate", "error", "refresh",
                  "refresh_reason"},
                 {text, text, LogicalType::TIMESTAMP_TZ, number, number, number, number, number,
                  number, LogicalType::MAP(text, number), number, text, text, text, text},
                 rows),
      kFunction);
}

}  // namespace

LoggedRun LoggedRun::Parse(const std::string& text) {
  const Json json = ParseJson(text);
  FlowReport report{.flow = Get<std::string>(json, "flow"),
                    .table = Get<std::string>(json, "table"),
                    .elapsed_ms = Get<int64_t>(json, "elapsed-ms"),
                    .counts = ParseCounts(json, "counts"),
                    .violations = ParseCounts(json, "violations"),
                    .version = GetOptional<int64_t>(json, "table-version")};
  if (const auto error = GetOptional<std::string>(json, "error"))
    report.error.emplace((Get<std::string>(json, "sqlstate") + "00000").substr(0, 5), *error);
  if (const auto method = GetOptional<std::string>(json, "refresh"))
    report.refresh = {.method = *method, .reason = Get<std::string>(json, "refresh-reason")};
  return {.id = Get<std::string>(json, "id"),
          .started_ms = Get<int64_t>(json, "started-ms"),
          .report = std::move(report)};
}

std::string LoggedRun::ToText() const {
  Json json = {{"id", id},
               {"flow", report.flow},
               {"table", report.table},
               {"started-ms", started_ms},
               {"elapsed-ms", report.elapsed_ms},
               {"counts", report.counts},
               {"violations", report.violations}};
  if (report.version) json["table-version"] = *report.version;
  if (report.refresh)
    json.update(
        {{"refresh", report.refresh->method}, {"refresh-reason", AsText(report.refresh->reason)}});
  if (report.error)
    json.update(
        {{"sqlstate", report.error->sqlstate()}, {"error", AsText(report.error->message())}});
  return json.dump();
}

void RunLog::Write(const char* sql, std::span<const LoggedRun> runs) {
  // The interval is a prime, so that flows which write in turn are all trimmed.
  constexpr size_t kWritesPerTrim = 997;
  constexpr const char* kTrim = R"(
      DELETE FROM runs WHERE table_name = ?1 AND flow = ?2 AND started_ms < (
        SELECT started_ms FROM runs WHERE table_name = ?1 AND flow = ?2
        ORDER BY started_ms DESC LIMIT 1 OFFSET ?3))";
  const std::scoped_lock lock(mutex_);
  catalog::Sqlite& db = *file_.Open(true);
  // Durability can be relaxed: a batch that a power cut erases here is recovered from its table's
  // flow state.
  if (written_ == 0) db.Query("PRAGMA synchronous = NORMAL");
  catalog::Sqlite::Transaction transaction(db);
  for (const LoggedRun& run : runs) {
    const std::string table = Lower(run.report.table);
    const std::string flow = Lower(run.report.flow);
    db.Query(sql, {run.id, table, flow, std::to_string(run.started_ms),
                   run.report.error ? "1" : "0", run.ToText()});
    if (written_++ % kWritesPerTrim == 0)
      db.Query(kTrim, {table, flow, std::to_string(limits::kLoggedRuns - 1)});
  }
  transaction.Commit();
}

void RunLog::Add(std::span<const LoggedRun> runs) {
  Write("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?)", runs);
}

void RunLog::Recover(const LoggedRun& run) {
  Write("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?)", {&run, 1});
}

std::vector<LoggedRun> RunLog::All() {
  const std::scoped_lock lock(mutex_);
  std::vector<LoggedRun> runs;
  catalog::Sqlite* db = file_.Open(false);
  if (db == nullptr) return runs;
  for (const auto& row : db->Query("SELECT run FROM runs ORDER BY started_ms, rowid"))
    runs.push_back(InFile(file_.path(), [&] { return LoggedRun::Parse(row[0]); }));
  return runs;
}

std::optional<LoggedRun> RunLog::Last(const std::string& table, const std::string& flow,
                                      bool of_successes) {
  const std::scoped_lock lock(mutex_);
  catalog::Sqlite* db = file_.Open(false);
  if (db == nullptr) return std::nullopt;
  constexpr const char* kLast = R"(
      SELECT run FROM runs WHERE table_name = ? AND flow = ? AND failed <= ?
      ORDER BY started_ms DESC, rowid DESC LIMIT 1)";
  const auto rows = db->Query(kLast, {Lower(table), Lower(flow), of_successes ? "0" : "1"});
  if (rows.empty()) return std::nullopt;
  return InFile(file_.path(), [&] { return LoggedRun::Parse(rows[0][0]); });
}

void RegisterFlowRuns(dd::ExtensionLoader& loader) {
  dd::TableFunction function(kFunction, {}, nullptr);
  function.bind_replace = BindFlowRuns;
  loader.RegisterFunction(std::move(function));
}

Value TimeValue(std::optional<int64_t> millis) {
  return millis ? Value::TIMESTAMPTZ(dd::timestamp_tz_t(*millis * 1000))
                : Value(LogicalType::TIMESTAMP_TZ);
}

}  // namespace tarn::pipeline
