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

}  // namespace tarn::cdc
