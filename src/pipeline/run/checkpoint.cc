#include "pipeline/run/checkpoint.h"

#include <algorithm>

#include "base/json.h"
#include "base/name_table.h"
#include "io/storage/path.h"

namespace tarn::pipeline {
namespace {

constexpr int kFormatVersion = 2;

constexpr NameAndValue<table::TypeId> kTypeNames[] = {
    {"unknown", table::TypeId::kUnknown},
    {"boolean", table::TypeId::kBoolean},
    {"int", table::TypeId::kInt},
    {"long", table::TypeId::kLong},
    {"float", table::TypeId::kFloat},
    {"double", table::TypeId::kDouble},
    {"decimal", table::TypeId::kDecimal},
    {"date", table::TypeId::kDate},
    {"time", table::TypeId::kTime},
    {"timestamp", table::TypeId::kTimestamp},
    {"timestamptz", table::TypeId::kTimestampTz},
    {"timestamp_ns", table::TypeId::kTimestampNs},
    {"timestamptz_ns", table::TypeId::kTimestampTzNs},
    {"string", table::TypeId::kString},
    {"uuid", table::TypeId::kUuid},
    {"fixed", table::TypeId::kFixed},
    {"binary", table::TypeId::kBinary},
    {"variant", table::TypeId::kVariant},
    {"struct", table::TypeId::kStruct},
    {"list", table::TypeId::kList},
    {"map", table::TypeId::kMap}};
static_assert(std::size(kTypeNames) == static_cast<size_t>(table::TypeId::kMap) + 1);

Json ToJson(const std::vector<table::Field>& fields) {
  Json list = Json::array();
  for (const table::Field& field : fields) {
    const table::Type& type = field.type;
    Json json = {{"name", field.name}, {"type", NameByValue<table::TypeId>(kTypeNames, type.id)}};
    if (type.width != 0) json["width"] = type.width;
    if (type.scale != 0) json["scale"] = type.scale;
    if (type.is_nested()) json["fields"] = ToJson(type.children);
    list.push_back(std::move(json));
  }
  return list;
}

std::vector<table::Field> ParseFields(const Json& owner) {
  std::vector<table::Field> fields;
  for (const Json& json : ArrayMember(owner, "fields")) {
    const auto id = ValueByName<table::TypeId>(kTypeNames, Get<std::string>(json, "type"));
    std::vector<table::Field> parts = ParseFields(json);
    if (!id || (id == table::TypeId::kList && parts.size() != 1) ||
        (id == table::TypeId::kMap && parts.size() != 2))
      Fail(sqlstate::kCorrupt, "a column has no valid type");
    table::Type type{*id, GetOptional<int>(json, "width").value_or(0),
                     GetOptional<int>(json, "scale").value_or(0), std::move(parts)};
    fields.push_back({0, Get<std::string>(json, "name"), std::move(type)});
  }
  return fields;
}

Json ToJson(const std::string& name, const FlowCheckpoint& flow) {
  Json json = {{"name", name}, {"sources", flow.sources}};
  for (const std::string& path : flow.seen_file_log)
    json["ledger"].push_back(storage::FileName(path));
  for (const auto& [path, path_state] : flow.paths) {
    Json files = {
        {"path", path}, {"fields", ToJson(path_state.columns)}, {"note", path_state.note}};
    cdc::SaveLogs(path_state.logs, files);
    json["columns"].push_back(std::move(files));
  }
  for (const auto& [label, offset] : flow.offsets) {
    json["positions"].push_back({{"source", label},
                                 {"table", offset.uuid},
                                 {"version-id", offset.version_id},
                                 {"version", offset.label},
                                 {"commits", offset.commits},
                                 {"columns", cdc::LinksToJson(offset.columns)}});
  }
  return json;
}

FlowCheckpoint ParseFlow(const Json& json, const table::Table& table) {
  FlowCheckpoint flow;
  for (const Json& source : ArrayMember(json, "sources"))
    flow.sources.insert(As<std::string>(source, "sources"));
  for (const Json& name : ArrayMember(json, "ledger"))
    flow.seen_file_log.push_back(cdc::StateFilePath(table, As<std::string>(name, "ledger")));
  for (const Json& files : ArrayMember(json, "columns"))
    flow.paths[Get<std::string>(files, "path")] = {.columns = ParseFields(files),
                                                   .note = Get<std::string>(files, "note"),
                                                   .logs = cdc::ParseLogs(files)};
  for (const Json& offset : ArrayMember(json, "positions")) {
    const int commits = Get<int>(offset, "commits");
    if (commits > INT32_MAX / 2) Fail(sqlstate::kCorrupt, "it counts {} commits", commits);
    flow.offsets[Get<std::string>(offset, "source")] = {
        .uuid = Get<std::string>(offset, "table"),
        .version_id = Get<int64_t>(offset, "version-id"),
        .label = Get<int64_t>(offset, "version"),
        .commits = commits,
        .columns = cdc::ParseLinks(ArrayMember(offset, "columns"))};
  }
  return flow;
}

Checkpoint Parse(const Json& json, const table::Table& table) {
  if (const int version = Get<int>(json, "version"); version < 1 || version > kFormatVersion)
    Fail(sqlstate::kUnsupported,
         "a pipeline's checkpoint has format version {}, which needs a newer Tarn", version);
  Checkpoint checkpoint{.had_rows = Get<bool>(json, "had-rows"),
                        .is_edited = Get<bool>(json, "edited"),
                        .written = Get<int64_t>(json, "written"),
                        .owner = GetOptional<std::string>(json, "owner").value_or(""),
                        .delivered = GetOptional<std::string>(json, "delivered").value_or(""),
                        .view = GetOptional<std::string>(json, "view").value_or("")};
  for (const Json& flow : ArrayMember(json, "flows"))
    checkpoint.flows[Get<std::string>(flow, "name")] = ParseFlow(flow, table);
  if (const Json* outbox = FindMember(json, "outbox")) {
    checkpoint.outbox = Outbox{.id = Get<std::string>(*outbox, "id"),
                               .files = cdc::ParseFiles(ArrayMember(*outbox, "files"), table),
                               .replaces = Get<bool>(*outbox, "replaces")};
  }
  if (const Json* batch = FindMember(json, "last-batch")) checkpoint.last_batch = batch->dump();
  return checkpoint;
}

}  // namespace

std::optional<size_t> Offset::FirstUnread(
    const std::vector<const table::Version*>& ancestry) const {
  const auto found = std::ranges::find(ancestry, version_id, &table::Version::id);
  if (found != ancestry.end()) return found - ancestry.begin() + 1;
  const bool is_just_before = version_id == kBeforeFirst
                                  ? ancestry.empty() || ancestry.front()->is_first
                                  : !ancestry.empty() && ancestry.front()->parent_id == version_id;
  return is_just_before ? std::optional<size_t>(0) : std::nullopt;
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
    paths.insert(paths.end(), flow.seen_file_log.begin(), flow.seen_file_log.end());
  }
  if (outbox) {
    json["outbox"] = {{"id", outbox->id},
                      {"files", cdc::FilesToJson(outbox->files)},
                      {"replaces", outbox->replaces}};
    for (const table::DataFile& file : outbox->files) paths.push_back(file.path);
  }
  if (!delivered.empty()) json.update({{"delivered", delivered}, {"owner", owner}});
  if (!view.empty()) json["view"] = view;
  if (!last_batch.empty()) json["last-batch"] = ParseJson(last_batch);
  state.checkpoint = json.dump();
}

}  // namespace tarn::pipeline
