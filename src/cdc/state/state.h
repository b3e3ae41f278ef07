#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cdc/state/source_columns.h"
#include "format/table/table.h"
#include "io/storage/object_store.h"

namespace tarn::cdc {

// A table whose feed statements have applied, as the last of them found it.
struct FeedMark {
  std::string uuid;
  int64_t version_id = 0;  // the newest that was applied
  int64_t version_number = 0;
  ColumnLinks columns;
};

// What flows remember of a table beside its rows. Each commit names a new, immutable file of
// it, so that state and rows become visible together. docs/internals/on-disk-layout.md describes the file.
struct State {
  bool has_keys() const { return !key_ids.empty(); }  // or else only a pipeline's part is set
  // Another engine may have dropped _cdc, and even added another column of its name.
  bool IsKeptBy(const std::optional<table::Field>& versions) const {
    return has_keys() && versions && versions_id.value_or(versions->id) == versions->id;
  }

  std::vector<int> key_ids;
  std::optional<int> versions_id;  // of _cdc, under which the files below hold sequences
  std::string sequence_type;       // an OrderSignature; empty until an event has been seen
  std::vector<std::string> sequence_fields;  // of a struct, as dotted paths, in their order
  std::set<std::string> text_shapes;         // as TextOrder keeps them
  // Source columns that are not stored, so that a batch in which no event has one still binds.
  std::vector<std::string> unstored_columns;
  // Those that COLUMNS TO UPDATE may have listed, and that have had no type yet.
  std::vector<std::string> untyped_columns;
  std::vector<table::DataFile> files;  // tombstones or, for type 2, events; oldest first

  std::vector<int> history_ids;    // of a version's start and end; none for type 1
  std::string truncate_watermark;  // the sequence of the highest truncate or snapshot
  std::string last_snapshot;

  std::map<std::string, FeedMark> feeds;  // by the name of the table and its branch

  // These are for a table that follows a change log.
  std::map<std::string, std::string> logs;   // as files::LogMemory
  std::map<std::string, int> source_names;   // the id of the column that each source column fills
  std::map<int, std::string> defaults;       // of columns, by id: what their older rows hold
  std::map<int, int> first_ids;              // as in Target
  std::vector<table::DataFile> key_changes;  // none, or one

  // How far a pipeline has got, as JSON that only it reads; and the paths of the files that it
  // names.
  std::string checkpoint;
  std::vector<std::string> checkpoint_files;
};

// That of a file in the table's state folder.
std::string StateFilePath(const table::TableDefinition& table, const std::string& name);
// A list of such files, as state records it.
nlohmann::ordered_json FilesToJson(const std::vector<table::DataFile>& files);
std::vector<table::DataFile> ParseFiles(const nlohmann::ordered_json& list,
                                        const table::Table& table);

// What is remembered of change logs, as the member `logs` of `object`.
void SaveLogs(const std::map<std::string, std::string>& logs, nlohmann::ordered_json& object);
std::map<std::string, std::string> ParseLogs(const nlohmann::ordered_json& object);

// Nothing if no flow has ever written the table. State that does not fit it is an error.
std::optional<State> LoadState(storage::ObjectStore& store, const table::Table& table);

// The state of that name, whether or not it fits the table as it now is.
State ReadState(storage::ObjectStore& store, const table::Table& table, const std::string& name);

// Its file and those that it names; none if it is gone.
std::vector<std::string> FilesOfState(storage::ObjectStore& store, const table::Table& table,
                                      const std::string& name);

// Writes the state for the table's next commit, and gives the name for Change::state.
std::string SaveState(const State& state, const table::Table& table, table::PendingFiles& pending);

}  // namespace tarn::cdc
