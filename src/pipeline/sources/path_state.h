#pragma once

#include "base/json.h"
#include "engine/files/source.h"

namespace tarn::pipeline {

// What a flow has learned from the files or the records under one stream's path, for use in later
// batches.
struct PathState {
  std::vector<table::Field> columns;
  std::string note;                         // The file format's own, as files::Source::note.
  std::map<std::string, std::string> logs;  // A files::LogMemory.
};

using PathStates = std::map<std::string, PathState>;  // By the stream's path.

// Write the member "columns" of an offset, and read it from the offset.
Json PathsToJson(const PathStates& paths);
PathStates ParsePaths(const Json& owner);

// Has a batch's source update `state`, and set `lacks_columns` if no column has a type yet. Both
// must outlive the source.
void ConnectState(files::Source& source, PathState& state, bool& lacks_columns);
// Gives a source the columns that its query expects, and those of earlier batches, if there were
// any.
void ExpectColumns(files::Source& source, const std::vector<table::Field>& expected,
                   const PathState* known);

}  // namespace tarn::pipeline
