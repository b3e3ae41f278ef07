#include "cdc/state.h"

#include "base/ids.h"
#include "base/json.h"
#include "storage/path.h"

namespace tarn::cdc {
namespace {

constexpr int kFormatVersion = 1;

// Names are relative, so that the folder can move, and plain, so that they stay inside it.
std::string PathOf(const table::Table& table, const std::string& name) {
  return storage::JoinPath(table::StateFolder(table), storage::FileName(name));
}

std::string StatePath(const table::Table& table, const std::string& name) {
  return PathOf(table, Format("state-{}.json", name));
}

void CheckFit(const Json& json, const table::Table& table) {
  if (Get<std::string>(json, "table") != table.uuid()) {
    Fail(sqlstate::kBadState, "it belongs to another table");
  }
  if (const auto commit = Get<int64_t>(json, "commit"); !table.Continues(commit)) {
    Fail(sqlstate::kBadState,
         "it belongs to version {}, and the table has since been rolled back or replaced", commit);
  }
}

State Parse(const Json& json, const table::Table& table) {
  if (const int version = Get<int>(json, "version"); version != kFormatVersion) {
    Fail(sqlstate::kUnsupported, "it has format version {}, which needs a newer Tarn", version);
  }
  State state;
  for (const Json& id : ArrayMember(json, "key-ids"))
    state.key_ids.push_back(As<int>(id, "key-ids"));
  state.sequence_type = Get<std::string>(json, "sequence-type");
  for (const Json& name : ArrayMember(json, "unstored-columns")) {
    state.unstored_columns.push_back(As<std::string>(name, "unstored-columns"));
  }
  for (const Json& file : ArrayMember(json, "tombstones")) {
    state.tombstones.push_back({PathOf(table, Get<std::string>(file, "file")),
                                Get<int64_t>(file, "bytes"), Get<int64_t>(file, "rows")});
  }
  return state;
}

}  // namespace

std::optional<State> LoadState(storage::ObjectStore& store, const table::Table& table) {
  const std::optional<std::string> name = table.state();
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
    Fail(sqlstate::kBadState,
         "The AUTO CDC state of {} is missing or does not fit it. {}. Without that state, deleted "
         "rows could come back: RESTORE a version that Tarn wrote, or drop the table and apply all "
         "its events again.",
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
  for (const table::DataFile& file : ReadState(store, table, name).tombstones)
    paths.push_back(file.path);
  return paths;
}

std::string SaveState(const State& state, const table::Table& table, table::PendingFiles& pending) {
  Json tombstones = Json::array();
  for (const table::DataFile& file : state.tombstones) {
    tombstones.push_back({{"file", storage::FileName(file.path)},
                          {"rows", file.row_count},
                          {"bytes", file.size_bytes}});
  }
  const Json json = {{"version", kFormatVersion},
                     {"table", table.uuid()},
                     {"commit", table.next_version_number()},
                     {"key-ids", state.key_ids},
                     {"sequence-type", state.sequence_type},
                     {"unstored-columns", state.unstored_columns},
                     {"tombstones", std::move(tombstones)}};
  std::string name = std::to_string(RandomPositive());
  pending.Write(StatePath(table, name), json.dump());
  return name;
}

}  // namespace tarn::cdc
