#pragma once

#include "cdc/lookup/locate.h"

// Reads the values of rows that have been found, from row copies or else from the files.
namespace tarn::cdc {

// Some rows of each slice of a wave. A row's KeyMatch::probe is the index of its key in the slice.
using RowsBySlice = std::vector<std::vector<KeyMatch>>;

// Reads `fields` of the `wanted` rows of the table's data `files`, and returns each slice's rows,
// in any order. After `fields`, a row has one more column: its index among the slice's wanted rows.
// Sorts each slice's `wanted`.
std::vector<Events> FetchRows(ClientContext& context, const Target& target, const LiveFiles& files,
                              const std::vector<table::Field>& fields, RowsBySlice& wanted);

// Returns, for each row of a chunk from FetchRows, the row's index among the wanted rows.
inline const uint32_t* WantedIndexes(const DataChunk& fetched) {
  return FlatVector::GetData<uint32_t>(fetched.data.back());
}

// Receives rows of one slice, and the index of each row's key. The vectors need not be flat.
using VisitRows =
    std::function<void(size_t slice, DataChunk& rows, std::span<const uint32_t> keys)>;

// Visits every row that `search` finds, on many threads at once, and sets the search's callbacks to
// do so. A row has `fields`, which must start with the target's columns, and then PlaceColumns.
// This takes little memory however many rows a key has.
void FetchAll(ClientContext& context, const Target& target, Wave& wave, RowSearch search,
              const std::vector<table::Field>& fields, const VisitRows& visit);

}  // namespace tarn::cdc
