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

// How far AUTO CDC statements have applied the change feed of one source table. A pipeline keeps
// its offsets in its checkpoint instead.
struct FeedOffset {
  std::string uuid;        // The source table's UUID.
  int64_t version_id = 0;  // The newest version that was applied.
  int64_t version_number = 0;
  ColumnLinks columns;
};

// The flow state: what AUTO CDC and pipelines store about a table besides its rows. Each commit
// names a new, immutable state file, so that state and rows become visible together. The file is
// specified in docs/internals/on-disk-layout.md.
struct State {
  // Whether AUTO CDC has written the table. If not, only a pipeline's checkpoint is set.
  bool has_keys() const { return !key_ids.empty(); }
  // Whether `versions` is the _cdc column that goes with this state. Another engine may have
  // dropped _cdc, and even added another column of that name.
  bool MatchesVersionColumn(const std::optional<table::Field>& versions) const {
    return has_keys() && versions && versions_id.value_or(versions->id) == versions->id;
  }

  std::vector<int> key_ids;
  std::optional<int> versions_id;  // The field id of _cdc, which the state's files also use.
  std::string sequence_type;       // An OrderSignature. Empty until an event has been seen.
  std::vector<std::string> sequence_fields;  // A struct sequence's dotted paths, in their order.
  std::set<std::string> text_shapes;         // As TextOrderChecker::shapes gives them.
  // The source columns that the target does not store. They are recorded so that the query still
  // binds in a batch whose events all lack such a column.
  std::vector<std::string> unstored_columns;
  // The columns that COLUMNS TO UPDATE may have listed, and that have had no type yet.
  std::vector<std::string> untyped_columns;
  // The tombstone files or, for type 2, the event log's files. The oldest comes first.
  std::vector<table::DataFile> files;

  std::vector<int> history_ids;  // The field ids of __START_AT and __END_AT. Empty for type 1.
  uint64_t rules_stamp = 0;      // For type 2, the RulesStamp of the latest batch.
  bool has_older_rules = false;  // Whether some row versions may have been built under other rules.
  std::string truncate_watermark;  // The sequence of the highest truncate or source snapshot.
  std::string last_snapshot;       // The highest sequence that FROM SNAPSHOT has applied.

  std::map<std::string, FeedOffset> feeds;  // By the source table's name and branch.

  // These are for a table that follows a change log.
  std::map<std::string, std::string> logs;   // A files::LogMemory.
  std::map<std::string, int> source_names;   // The id of the column that each source column fills.
  std::map<int, std::string> defaults;       // The value that older rows hold, by column id.
  std::map<int, int> first_ids;              // As Target::first_ids.
  std::vector<table::DataFile> key_changes;  // The file of key change notes, if there is one.

  std::string replica;  // For a replica's table, JSON that only the replica reads.

  // A pipeline's checkpoint, as JSON that only the pipeline reads.
  std::string checkpoint;
  std::vector<std::string> checkpoint_files;  // The paths of the files that the checkpoint names.
};

// Returns the path of the file called `name` in the table's state folder.
std::string StateFilePath(const table::TableDefinition& table, const std::string& name);
// Returns the path of the state that Change::state calls `name`.
std::string StatePath(const table::Table& table, const std::string& name);
// Convert a list of files in the state folder to and from the JSON that a state file holds.
nlohmann::ordered_json FilesToJson(const std::vector<table::DataFile>& files);
std::vector<table::DataFile> ParseFiles(const nlohmann::ordered_json& list,
                                        const table::Table& table);

// Write and read a files::LogMemory, as the member "logs" of `object`.
void SaveLogs(const std::map<std::string, std::string>& logs, nlohmann::ordered_json& object);
std::map<std::string, std::string> ParseLogs(const nlohmann::ordered_json& object);

// Loads the table's current state. Returns nothing if no flow has ever written the table. Fails if
// the state is missing or does not belong to the table, as after a rollback by another engine.
std::optional<State> LoadState(storage::ObjectStore& store, const table::Table& table);

// Reads the state called `name`, without checking that it belongs to the table's current version.
State ReadState(storage::ObjectStore& store, const table::Table& table, const std::string& name);

// Returns the paths of a state's own file and of the files that it names. Returns none if the state
// is gone.
std::vector<std::string> FilesOfState(storage::ObjectStore& store, const table::Table& table,
                                      const std::string& name);

// Whether two states differ at most in their pipelines' checkpoints.
bool HasSameAutoCdcState(const State& a, const State& b);

// Writes the state for the table's next commit, and returns the name to put in Change::state.
std::string SaveState(const State& state, const table::Table& table, table::PendingFiles& pending);

}  // namespace tarn::cdc
