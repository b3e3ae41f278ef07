#pragma once

#include <string>
#include <vector>

#include "catalog/sqlite/catalog_file.h"
#include "format/table/engine.h"

// RELOCATE WAREHOUSE, which makes a copied or moved SQLite catalog writable again.
namespace tarn::catalog {

// The `format` in tarn_tables of a Delta table that is read-only, because it belongs to the catalog
// from which this catalog was copied.
constexpr const char* kFollowedDelta = "followed-delta";

// Whether the original of a catalog is still in use, as after a copy. If it is, the tables that
// were not copied still belong to the original.
enum class Relocation : uint8_t { kDetect, kCopy, kMove };

// Rewrites the paths in a copied or moved catalog file, and in its tables and views, in one
// transaction. Returns false if the file has not moved.
bool Relocate(CatalogFile& file, const table::Io& io, Relocation kind,
              std::vector<std::string>& warnings);

// These two apply `move` to the paths in the stored options of another catalog, and in the
// definition of a table of files.
Json OptionsAfterMove(const CatalogMove& move, Json options);
std::string FileTableAfterMove(const CatalogMove& move, const std::string& definition);

}  // namespace tarn::catalog
