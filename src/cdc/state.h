#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/object_store.h"
#include "table/table.h"

namespace tarn::cdc {

// What AUTO CDC remembers of a table beside its rows. Each commit names a new, immutable file of
// it, so that state and rows become visible together. docs/formats.md describes the file.
struct State {
  std::vector<int> key_ids;
  std::string sequence_type;  // an OrderSignature; empty until an event has been seen
  // Source columns that are not stored, so that a batch in which no event has one still binds.
  std::vector<std::string> unstored_columns;
  std::vector<table::DataFile> tombstones;  // oldest first
};

// Nothing if AUTO CDC has never written the table. State that does not fit it is an error.
std::optional<State> LoadState(storage::ObjectStore& store, const table::Table& table);

// The state of that name, whether or not it fits the table as it now is.
State ReadState(storage::ObjectStore& store, const table::Table& table, const std::string& name);

// Its file and its tombstones; none if it is gone.
std::vector<std::string> FilesOfState(storage::ObjectStore& store, const table::Table& table,
                                      const std::string& name);

// Writes the state for the table's next commit, and gives the name for Change::state.
std::string SaveState(const State& state, const table::Table& table, table::PendingFiles& pending);

}  // namespace tarn::cdc
