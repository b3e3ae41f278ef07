#pragma once

#include "cdc/lookup/wave.h"
#include "format/table/files/data_file.h"

// The reads by which an apply finds the stored rows, tombstones and logged events of a wave's keys.
namespace tarn::cdc {

using LiveFiles = std::vector<table::LiveFilePtr>;

// Returns the table's current data files, with the statistics of their keys and version maps.
LiveFiles FilesOf(const Target& target);

// Finds the live row of each of the wave's keys, and records the row in Key::stored. Reads only
// keys, version maps and row ids. Fails if several rows have one key.
void LocateRows(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave);

// Sets Key::tombstone from the tombstone `files`. A tombstone that is too old to matter to the wave
// may be left out.
void LocateTombstones(ClientContext& context, const Target& target, const LiveFiles& files,
                      Wave& wave);

// Reads every row of `files` whose key is in the wave, and returns the rows of each slice. A row
// has `fields`, which start with the target's columns, and then four more columns: the file's index
// in `files`, the row's position in the file, the row's id, and the key's index in its slice.
std::vector<Events> FetchAll(ClientContext& context, const Target& target, const LiveFiles& files,
                             const std::vector<table::Field>& fields, Wave& wave);

// Reads the stored rows at `wanted`, which has row positions for each of `files`, and returns the
// rows of each slice. A row has the target's columns, and then the key's index in its slice.
std::vector<Events> FetchRows(ClientContext& context, const Target& target, const LiveFiles& files,
                              std::vector<table::Positions> wanted, Wave& wave);

}  // namespace tarn::cdc
