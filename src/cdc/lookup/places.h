#pragma once

#include <map>

#include "cdc/index/key_page.h"
#include "format/table/files/positions.h"

// Orders and groups found rows by where they are stored.
namespace tarn::cdc {

// Row positions, by the index of their data file.
using RowsByFile = std::map<uint32_t, table::Positions>;

// Also sorts `rows`, by file.
RowsByFile PositionsByFile(std::vector<KeyMatch>& rows);

// `into` is a RowsByFile, or a vector that has the positions of every file.
void AddRows(auto& into, const RowsByFile& rows) {
  for (const auto& [file, positions] : rows) into[file].Add(positions);
}

}  // namespace tarn::cdc
