#include "pipeline/sources/path_state.h"

#include "base/name_table.h"
#include "cdc/state/state.h"
#include "format/table/schema/evolution.h"

namespace tarn::pipeline {
namespace {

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

// Merges the columns that the query expects with those that earlier batches have `seen`. The
// expected columns come first, and the others keep the types that earlier batches gave them.
std::vector<table::Field> MergeExpectedColumns(std::vector<table::Field> expected,
                                               const std::vector<table::Field>& seen) {
  for (const table::Field& field : seen) {
    const auto position = table::FindField(expected, field.name);
    if (!position) {
      expected.push_back(field);
    } else if (expected[*position].type.id == table::TypeId::kUnknown) {
      expected[*position].type = field.type;
    }
  }
  return expected;
}

}  // namespace

Json PathsToJson(const PathStates& paths) {
  Json list = Json::array();
  for (const auto& [path, state] : paths) {
    Json json = {{"path", path}, {"fields", ToJson(state.columns)}, {"note", state.note}};
    cdc::SaveLogs(state.logs, json);
    list.push_back(std::move(json));
  }
  return list;
}

PathStates ParsePaths(const Json& owner) {
  PathStates paths;
  for (const Json& json : ArrayMember(owner, "columns")) {
    paths[Get<std::string>(json, "path")] = {.columns = ParseFields(json),
                                             .note = Get<std::string>(json, "note"),
                                             .logs = cdc::ParseLogs(json)};
  }
  return paths;
}

void ConnectState(files::Source& source, PathState& state, bool& lacks_columns) {
  source.note = &state.note;
  source.logs = &state.logs;
  source.on_columns = [&state, &lacks_columns,
                       is_sample = source.is_sample](const std::vector<table::Field>& fields) {
    std::vector<table::Field> typed;
    table::MergeSchema(typed, fields);
    lacks_columns |= typed.empty();
    if (!is_sample) state.columns = fields;
  };
}

void ExpectColumns(files::Source& source, const std::vector<table::Field>& expected,
                   const PathState* known) {
  source.expected = known != nullptr ? MergeExpectedColumns(expected, known->columns) : expected;
}

}  // namespace tarn::pipeline
