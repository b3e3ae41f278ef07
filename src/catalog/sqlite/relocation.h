#pragma once

#include <string>
#include <vector>

#include "catalog/sqlite/catalog_file.h"
#include "format/table/engine.h"

namespace tarn::catalog {

// In tarn_tables, the format of a Delta table that belongs to the catalog which this is a copy of.
constexpr const char* kFollowedDelta = "followed-delta";

// Whether the original of a catalog is still in use. If so, what did not come along stays its own.
enum class Relocation : uint8_t { kDetect, kCopy, kMove };

// Makes a catalog's file that was copied or moved, and all that it names, record where they now
// lie. It is one transaction. False if the file has not moved.
bool Relocate(CatalogFile& file, const table::Io& io, Relocation kind,
              std::vector<std::string>& warnings);

// The stored options of another catalog, and the definition of a table of files, after `move`.
Json FollowOptions(const Move& move, Json options);
std::string FollowFileTable(const Move& move, const std::string& definition);

}  // namespace tarn::catalog
