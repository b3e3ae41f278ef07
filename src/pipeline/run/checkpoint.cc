#include "pipeline/run/checkpoint.h"

#include "base/json.h"
#include "io/storage/path.h"

namespace tarn::pipeline {
namespace {

constexpr int kFormatVersion = 3;

Json ToJson(const std::string& name, const FlowCheckpoint& flow) {
  Json json = {{"name", name}, {"lineage", flow.lineage}, {"sources", flow.sources}};
  for (const auto& [kind, offset] : flow.offsets) {
    Json stored = {{"kind", kind}, {"data", ParseJson(offset.data)}};
    for (const std::string& path : offset.files) stored["files"].push_back(storage::FileName(path));
    json["offsets"].push_back(std::move(stored));
  }
  return json;
}

// Before version 3, the members of the two kinds of offset stood in the flow's own object.
Json MigrateFlow(Json flow, const table::Table& table) {
  flow["lineage"] = table.uuid();
  if (flow.contains("ledger") || flow.contains("columns")) {
    flow["offsets"].push_back(
        {{"kind", kFilesKind},
         {"data", {{"version", 1}, {"columns", ArrayMember(flow, "columns")}}},
         {"files", ArrayMember(flow, "ledger")}});
  }
  if (flow.contains("positions")) {
    flow["offsets"].push_back(
        {{"kind", kTablesKind},
         {"data", {{"version", 1}, {"positions", ArrayMember(flow, "positions")}}}});
  }
  return flow;
}

FlowCheckpoint ParseFlow(const Json& json, const table::Table& table) {
  FlowCheckpoint flow{.lineage = Get<std::string>(json, "lineage")};
  for (const Json& source : ArrayMember(json, "sources"))
    flow.sources.insert(As<std::string>(source, "sources"));
  for (const Json& stored : ArrayMember(json, "offsets")) {
    Offset& offset = flow.offsets[Get<std::string>(stored, "kind")];
    offset.data = Member(stored, "data").dump();
    for (const Json& name : ArrayMember(stored, "files"))
      offset.files.push_back(cdc::StateFilePath(table, As<std::string>(name, "files")));
  }
  return flow;
}

Checkpoint Parse(const Json& json, const table::Table& table) {
  const int version = Get<int>(json, "version");
  if (version < 1 || version > kFormatVersion)
    Fail(sqlstate::kUnsupported,
         "a pipeline's checkpoint has format version {}, which needs a newer Tarn", version);
  Checkpoint checkpoint{.had_rows = Get<bool>(json, "had-rows"),
                        .is_edited = Get<bool>(json, "edited"),
                        .written = Get<int64_t>(json, "written"),
                        .owner = GetOptional<std::string>(json, "owner").value_or(""),
                        .delivered = GetOptional<std::string>(json, "delivered").value_or(""),
                        .view = GetOptional<std::string>(json, "view").value_or("")};
  for (const Json& flow : ArrayMember(json, "flows")) {
    const std::string name = Get<std::string>(flow, "name");
    checkpoint.flows[name] = ParseFlow(version < 3 ? MigrateFlow(flow, table) : flow, table);
  }
  if (const Json* outbox = FindMember(json, "outbox")) {
    checkpoint.outbox = Outbox{.id = Get<std::string>(*outbox, "id"),
                               .files = cdc::ParseFiles(ArrayMember(*outbox, "files"), table),
                               .replaces = Get<bool>(*outbox, "replaces")};
  }
  if (const Json* state = FindMember(json, "view-state")) checkpoint.view_state = state->dump();
  if (const Json* batch = FindMember(json, "last-batch")) checkpoint.last_batch = batch->dump();
  return checkpoint;
}

}  // namespace

Json Offset::Parse(int newest_version) const {
  if (data.empty()) return Json::object();
  Json json = ParseJson(data);
  if (const int version = Get<int>(json, "version"); version < 1 || version > newest_version)
    Fail(sqlstate::kUnsupported, "a flow's offset has format version {}, which needs a newer Tarn",
         version);
  return json;
}

const Offset& FlowCheckpoint::OffsetOf(const std::string& kind) const {
  static const Offset kNone;
  const auto found = offsets.find(kind);
  return found != offsets.end() ? found->second : kNone;
}

bool Checkpoint::Rebase(const Checkpoint& base, const Checkpoint& winner) {
  const auto shared = [](const Checkpoint& one) {
    return std::tuple(one.had_rows, one.outbox ? one.outbox->id : "", one.owner, one.delivered,
                      one.view, one.view_state);
  };
  if (shared(winner) != shared(base)) return false;
  const auto entry = [](const Checkpoint& one, const std::string& name) {
    return one.flows.contains(name) ? std::optional(one.flows.at(name)) : std::nullopt;
  };
  std::map<std::string, FlowCheckpoint> merged = winner.flows;
  for (const auto& [name, flow] : flows) {
    if (flow == entry(base, name)) continue;
    if (entry(winner, name) != entry(base, name)) return false;
    merged[name] = flow;
  }
  flows = std::move(merged);
  return true;
}

Checkpoint Checkpoint::From(const cdc::State& state, const table::Table& table) {
  return InFile(table::StateFolder(table),
                [&] { return Parse(ParseJson(state.checkpoint), table); });
}

void Checkpoint::SaveTo(cdc::State& state) const {
  Json json = {{"version", kFormatVersion},
               {"had-rows", had_rows},
               {"edited", is_edited},
               {"written", written}};
  std::vector<std::string>& paths = state.checkpoint_files = {};
  for (const auto& [name, flow] : flows) {
    json["flows"].push_back(ToJson(name, flow));
    for (const auto& [kind, offset] : flow.offsets)
      paths.insert(paths.end(), offset.files.begin(), offset.files.end());
  }
  if (outbox) {
    json["outbox"] = {{"id", outbox->id},
                      {"files", cdc::FilesToJson(outbox->files)},
                      {"replaces", outbox->replaces}};
    for (const table::DataFile& file : outbox->files) paths.push_back(file.path);
  }
  if (!delivered.empty()) json.update({{"delivered", delivered}, {"owner", owner}});
  if (!view.empty()) json["view"] = view;
  if (!view_state.empty()) json["view-state"] = ParseJson(view_state);
  if (!last_batch.empty()) json["last-batch"] = ParseJson(last_batch);
  state.checkpoint = json.dump();
}

}  // namespace tarn::pipeline
