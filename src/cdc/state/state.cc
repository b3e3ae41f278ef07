#include "cdc/state/state.h"

#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "format/table/conflicts.h"
#include "format/table/counters.h"
#include "format/table/uncommitted_table.h"
#include "io/storage/path.h"

namespace tarn::cdc {
namespace {

constexpr int kOldestFormatVersion = 2;
constexpr int kFormatVersion = 3;

std::string SequenceAt(const Json& json, const char* key) {
  const auto bytes = FromHex(Get<std::string>(json, key));
  if (!bytes) Fail(sqlstate::kCorrupt, "its '{}' is not hexadecimal", key);
  return *bytes;
}

void CheckFit(const Json& json, const table::Table& table) {
  if (Get<std::string>(json, "table") != table.uuid()) {
    Fail(sqlstate::kBadState, "it belongs to another table");
  }
  if (const auto commit = Get<int64_t>(json, "commit"); !table.IsAncestor(commit)) {
    Fail(sqlstate::kBadState,
         "it belongs to version {}, and the table has since been rolled back or replaced", commit);
  }
}

// Whether the table has been dropped or given newer state since it was loaded. If so, VACUUM may
// have removed the older state's file.
bool IsSuperseded(const table::Table& table) {
  const table::TablePtr latest = table.Reload();
  return !latest ||
         latest->state() != table::UncommittedTable::Committed(table.shared_from_this())->state();
}

void ParseSources(const Json& json, const table::Table& table, State& state) {
  for (const Json& name : ArrayMember(json, "sequence-fields"))
    state.sequence_fields.push_back(As<std::string>(name, "sequence-fields"));
  for (const Json& shape : ArrayMember(json, "text-shapes"))
    state.text_shapes.insert(As<std::string>(shape, "text-shapes"));
  for (const Json& feed : ArrayMember(json, "feeds")) {
    state.feeds[Get<std::string>(feed, "source")] = {
        .uuid = Get<std::string>(feed, "table"),
        .version_id = Get<int64_t>(feed, "version-id"),
        .version_number = Get<int64_t>(feed, "version"),
        .columns = ParseLinks(ArrayMember(feed, "columns"))};
  }
  state.logs = ParseLogs(json);
  for (const Json& name : ArrayMember(json, "source-names"))
    state.source_names[Get<std::string>(name, "name")] = Get<int>(name, "id");
  for (const Json& column : ArrayMember(json, "defaults"))
    state.defaults[Get<int>(column, "id")] = Get<std::string>(column, "value");
  for (const Json& column : ArrayMember(json, "first-ids"))
    state.first_ids[Get<int>(column, "id")] = Get<int>(column, "first");
  state.key_changes = ParseFiles(ArrayMember(json, "key-changes"), table);
  if (const Json* replica = FindMember(json, "replica")) state.replica = replica->dump();
}

void SaveSources(const State& state, Json& json) {
  for (const std::string& name : state.sequence_fields) json["sequence-fields"].push_back(name);
  for (const std::string& shape : state.text_shapes) json["text-shapes"].push_back(shape);
  for (const auto& [source, offset] : state.feeds) {
    json["feeds"].push_back({{"source", source},
                             {"table", offset.uuid},
                             {"version-id", offset.version_id},
                             {"version", offset.version_number},
                             {"columns", LinksToJson(offset.columns)}});
  }
  SaveLogs(state.logs, json);
  for (const auto& [name, id] : state.source_names)
    json["source-names"].push_back({{"name", name}, {"id", id}});
  for (const auto& [id, value] : state.defaults)
    json["defaults"].push_back({{"id", id}, {"value", value}});
  for (const auto& [id, first] : state.first_ids)
    json["first-ids"].push_back({{"id", id}, {"first", first}});
  if (!state.key_changes.empty()) json["key-changes"] = FilesToJson(state.key_changes);
  if (!state.replica.empty()) json["replica"] = ParseJson(state.replica);
}

// A batch need not open a tombstone file whose highest sequence is older than all its events.
Json TombstonesToJson(const State& state) {
  Json list = FilesToJson(state.files);
  for (size_t i = 0; i < state.files.size() && state.versions_id; ++i) {
    const auto stats = state.files[i].stats.find(*state.versions_id);
    if (stats == state.files[i].stats.end()) continue;
    if (const auto* highest = std::get_if<std::string>(&stats->second.upper))
      list[i]["highest"] = ToHex(*highest);
  }
  return list;
}

std::vector<table::DataFile> ParseTombstones(const Json& list, const table::Table& table,
                                             std::optional<int> versions_id) {
  std::vector<table::DataFile> files = ParseFiles(list, table);
  for (size_t i = 0; i < files.size() && versions_id; ++i) {
    if (FindMember(list[i], "highest") != nullptr)
      files[i].stats[*versions_id].upper = SequenceAt(list[i], "highest");
  }
  return files;
}

Json AutoCdcToJson(const State& state) {
  Json json = {{"key-ids", state.key_ids},
               {"sequence-type", state.sequence_type},
               {"unstored-columns", state.unstored_columns},
               {"untyped-columns", state.untyped_columns},
               {"history-ids", state.history_ids},
               {"floor", ToHex(state.truncate_watermark)},
               {"last-snapshot", ToHex(state.last_snapshot)},
               {state.history_ids.empty() ? "tombstones" : "events",
                state.history_ids.empty() ? TombstonesToJson(state) : FilesToJson(state.files)}};
  if (state.versions_id) json["versions-id"] = *state.versions_id;
  if (state.rules_stamp != 0) json["rules-stamp"] = state.rules_stamp;
  if (state.has_older_rules) json["has-older-rules"] = true;
  SaveSources(state, json);
  return json;
}

State Parse(const Json& json, const table::Table& table) {
  const int version = Get<int>(json, "version");
  if (version < kOldestFormatVersion) {
    Fail(sqlstate::kUnsupported,
         "it has format version {}, which is older than any release of Tarn", version);
  }
  if (version > kFormatVersion) {
    Fail(sqlstate::kUnsupported, "it has format version {}, which needs a newer Tarn", version);
  }
  State state;
  for (const Json& id : ArrayMember(json, "key-ids"))
    state.key_ids.push_back(As<int>(id, "key-ids"));
  state.versions_id = GetOptional<int>(json, "versions-id");
  state.sequence_type = Get<std::string>(json, "sequence-type");
  for (const Json& name : ArrayMember(json, "unstored-columns")) {
    state.unstored_columns.push_back(As<std::string>(name, "unstored-columns"));
  }
  for (const Json& name : ArrayMember(json, "untyped-columns"))
    state.untyped_columns.push_back(As<std::string>(name, "untyped-columns"));
  for (const Json& id : ArrayMember(json, "history-ids"))
    state.history_ids.push_back(As<int>(id, "history-ids"));
  if (!state.history_ids.empty() && state.history_ids.size() != 2)
    Fail(sqlstate::kCorrupt, "it does not have two 'history-ids'");
  state.rules_stamp = GetOptional<int64_t>(json, "rules-stamp").value_or(0);
  state.has_older_rules = GetOptional<bool>(json, "has-older-rules").value_or(false);
  state.truncate_watermark = SequenceAt(json, "floor");
  state.last_snapshot = SequenceAt(json, "last-snapshot");
  state.files = state.history_ids.empty()
                    ? ParseTombstones(ArrayMember(json, "tombstones"), table, state.versions_id)
                    : ParseFiles(ArrayMember(json, "events"), table);
  ParseSources(json, table, state);
  if (const Json* checkpoint = FindMember(json, "pipeline")) state.checkpoint = checkpoint->dump();
  for (const Json& file : ArrayMember(json, "pipeline-files"))
    state.checkpoint_files.push_back(StateFilePath(table, As<std::string>(file, "pipeline-files")));
  return state;
}

}  // namespace

// State stores only file names, so that the table's folder can move. Any folder in `name` is
// dropped, so that the path stays inside the state folder.
std::string StateFilePath(const table::TableDefinition& table, const std::string& name) {
  return storage::JoinPath(table::StateFolder(table), storage::FileName(name));
}

std::string StatePath(const table::Table& table, const std::string& name) {
  return StateFilePath(table, Format("state-{}.json", name));
}

Json FilesToJson(const std::vector<table::DataFile>& files) {
  Json list = Json::array();
  for (const table::DataFile& file : files)
    list.push_back({{"file", storage::FileName(file.path)},
                    {"rows", file.row_count},
                    {"bytes", file.size_bytes}});
  return list;
}

std::vector<table::DataFile> ParseFiles(const Json& list, const table::Table& table) {
  std::vector<table::DataFile> files;
  for (const Json& file : list) {
    files.push_back({.path = StateFilePath(table, Get<std::string>(file, "file")),
                     .size_bytes = table::Clamped(Get<int64_t>(file, "bytes")),
                     .row_count = table::Clamped(Get<int64_t>(file, "rows"))});
  }
  return files;
}

void SaveLogs(const std::map<std::string, std::string>& logs, Json& object) {
  for (const auto& [source, memory] : logs)
    object["logs"].push_back({{"source", source}, {"memory", ParseJson(memory)}});
}

std::map<std::string, std::string> ParseLogs(const Json& object) {
  std::map<std::string, std::string> logs;
  for (const Json& log : ArrayMember(object, "logs"))
    logs[Get<std::string>(log, "source")] = Member(log, "memory").dump();
  return logs;
}

std::optional<State> LoadState(storage::ObjectStore& store, const table::Table& table) {
  const std::optional<std::string>& name = table.state();
  if (!name) return std::nullopt;
  const std::string path = StatePath(table, *name);
  try {
    return InFile(path, [&] {
      const Json json = ParseJson(store.ReadWhole(path));
      State state = Parse(json, table);
      CheckFit(json, table);
      return state;
    });
  } catch (const Error& error) {
    const bool lost =
        error.sqlstate() == sqlstate::kNoFile || error.sqlstate() == sqlstate::kBadState;
    if (!lost) throw;
    if (IsSuperseded(table)) table::FailConflict(table);
    Fail(sqlstate::kBadState,
         "The AUTO CDC state of {} is missing or does not fit it. {}. Without that state, deleted "
         "rows could come back: RESTORE a version that Tarn wrote, or drop the table and apply all "
         "its events again. In a pipeline, --full-refresh does that.",
         table.name(), error.message());
  }
}

State ReadState(storage::ObjectStore& store, const table::Table& table, const std::string& name) {
  const std::string path = StatePath(table, name);
  return InFile(path, [&] { return Parse(ParseJson(store.ReadWhole(path)), table); });
}

std::vector<std::string> FilesOfState(storage::ObjectStore& store, const table::Table& table,
                                      const std::string& name) {
  std::vector<std::string> paths = {StatePath(table, name)};
  if (!store.Stat(paths[0])) return {};
  const State state = ReadState(store, table, name);
  for (const table::DataFile& file : state.files) paths.push_back(file.path);
  for (const table::DataFile& file : state.key_changes) paths.push_back(file.path);
  paths.insert(paths.end(), state.checkpoint_files.begin(), state.checkpoint_files.end());
  return paths;
}

bool HasSameAutoCdcState(const State& a, const State& b) {
  return AutoCdcToJson(a) == AutoCdcToJson(b);
}

std::string SaveState(const State& state, const table::Table& table, table::PendingFiles& pending) {
  Json json = {{"version", kFormatVersion},
               {"table", table.uuid()},
               {"commit", table.committer().next_version_number()}};
  json.update(AutoCdcToJson(state));
  if (!state.checkpoint.empty()) json["pipeline"] = ParseJson(state.checkpoint);
  for (const std::string& path : state.checkpoint_files)
    json["pipeline-files"].push_back(storage::FileName(path));
  std::string name = std::to_string(RandomPositive());
  pending.Write(StatePath(table, name), json.dump());
  return name;
}

}  // namespace tarn::cdc
