#include "pipeline/views/view_state.h"

#include "base/json.h"

namespace tarn::pipeline {
namespace {

constexpr int kViewStateVersion = 1;

std::optional<ViewState::Cost> ParseCost(const Json& state, const char* key) {
  const Json* cost = FindMember(state, key);
  if (cost == nullptr) return std::nullopt;
  return ViewState::Cost{.elapsed_ms = Get<int64_t>(*cost, "elapsed-ms"),
                         .rows = Get<int64_t>(*cost, "rows")};
}

Json CostToJson(const ViewState::Cost& cost) {
  return {{"elapsed-ms", cost.elapsed_ms}, {"rows", cost.rows}};
}

}  // namespace

ViewState ViewState::Of(const Checkpoint& checkpoint) {
  if (checkpoint.view_state.empty()) return {};
  const Json json = ParseJson(checkpoint.view_state);
  if (const int version = Get<int>(json, "version"); version != kViewStateVersion)
    Fail(sqlstate::kUnsupported,
         "A materialized view's state has format version {}, which needs a newer Tarn", version);
  ViewState state{.plan = Get<std::string>(json, "plan"),
                  .planned_version = Get<int64_t>(json, "planned-version"),
                  .full = ParseCost(json, "full"),
                  .incremental = ParseCost(json, "incremental"),
                  .full_by_choice = Get<int>(json, "full-by-choice")};
  for (const Json& input : ArrayMember(json, "inputs")) {
    state.inputs.push_back({.uuid = Get<std::string>(input, "table"),
                            .version_id = Get<int64_t>(input, "version-id"),
                            .label = Get<int64_t>(input, "version")});
  }
  if (const Json* statement = FindMember(json, "statement")) {
    state.statement = {.sql = Get<std::string>(*statement, "sql"),
                       .catalog = Get<std::string>(*statement, "catalog"),
                       .ns = Get<std::string>(*statement, "namespace"),
                       .folder = Get<std::string>(*statement, "folder"),
                       .settings = StringMap(*statement, "settings")};
  }
  return state;
}

void ViewState::SaveTo(Checkpoint& checkpoint) const {
  Json json = {{"version", kViewStateVersion},
               {"plan", plan},
               {"planned-version", planned_version},
               {"full-by-choice", full_by_choice}};
  for (const TableOffset& input : inputs) {
    json["inputs"].push_back(
        {{"table", input.uuid}, {"version-id", input.version_id}, {"version", input.label}});
  }
  if (full) json["full"] = CostToJson(*full);
  if (incremental) json["incremental"] = CostToJson(*incremental);
  if (statement) {
    json["statement"] = {{"sql", statement->sql},
                         {"catalog", statement->catalog},
                         {"namespace", statement->ns},
                         {"folder", statement->folder},
                         {"settings", statement->settings}};
  }
  checkpoint.view_state = json.dump();
}

}  // namespace tarn::pipeline
