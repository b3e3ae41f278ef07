#pragma once

#include "cdc/index/indexed_by.h"
#include "cdc/lookup/wave.h"
#include "format/table/files/data_file.h"

// The reads by which an apply finds the stored rows, tombstones and logged events of a wave's keys.
// Rows are found through the key index, or else by a scan of the keys.
namespace tarn::cdc {

using LiveFiles = std::vector<table::LiveFilePtr>;

// Returns the table's current data files, with the statistics of their keys and version maps.
LiveFiles FilesOf(const Target& target);

// A search for the live rows that have a wave's keys.
struct RowSearch {
  const LiveFiles& files;  // All the table's files of that `kind`, unless this process is a worker.
  FileKind kind = FileKind::kData;
  // If set, only the keys for which this is true are searched for.
  std::function<bool(size_t slice, uint32_t key)> has_key;
  // For type 2: leaves out the row versions that ended, and the logged events that happened, before
  // the key's first event in the batch. See IndexedBy for the exceptions.
  bool skips_older = false;

  // Receives some of a slice's rows, each with the index of its key as KeyMatch::probe. It is
  // called for several slices at once, but on one thread at a time for each.
  std::function<void(size_t slice, std::span<const KeyMatch>)> add;
  // Must forget the rows that `add` has received, since the search is starting again.
  std::function<void()> restart;
};

void FindRows(ClientContext& context, const Target& target, Wave& wave, const RowSearch& search);

// Finds the live row of each of the wave's keys, and records the row in Key::stored. Fails if
// several rows have one key.
void LocateRows(ClientContext& context, const Target& target, const LiveFiles& files, Wave& wave);

// Sets Key::tombstone from the tombstone `files`. A tombstone that is too old to matter to the wave
// may be left out.
void LocateTombstones(ClientContext& context, const Target& target, const LiveFiles& files,
                      Wave& wave);

}  // namespace tarn::cdc
