#pragma once

#include "cdc/lookup/wave.h"
#include "format/table/files/data_file.h"

// The apply path's reads of the table.
namespace tarn::cdc {

using LiveFiles = std::vector<table::LiveFilePtr>;

// The table's current files, with the statistics of their keys and version maps.
LiveFiles FilesOf(const Target& target);

// Finds the live row of each key, reading only keys, version maps and row ids.
void LocateRows(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave);

void LocateTombstones(ClientContext& context, const Target& target, const LiveFiles& files,
                      Wave& wave);

// Reads every row of `files` whose key is in the wave. Gives, for each slice, rows of `fields`,
// which start with the target's columns, followed by the file's position among `files`, the row's
// in it, the row's id and the key's number.
std::vector<Events> FetchAll(ClientContext& context, const Target& target, const LiveFiles& files,
                             const std::vector<table::Field>& fields, Wave& wave);

// Reads whole stored rows: those at `wanted`, which has positions for each of `files`. Gives, for
// each slice, rows of the target's columns followed by the key's number.
std::vector<Events> FetchRows(ClientContext& context, const Target& target, const LiveFiles& files,
                              std::vector<table::Positions> wanted, Wave& wave);

}  // namespace tarn::cdc
