#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/catalog.h"

// Opens and creates tables by their path, without a catalog.
namespace tarn::catalog {

// Whether `word` is "iceberg" or "delta", ignoring case.
bool IsTableFormat(std::string_view word);

// A table as a statement names it by path.
struct TablePath {
  std::string format;  // Empty if the format is to be detected.
  std::string path;    // The table's folder, or an Iceberg metadata file.
  // For files outside the table's folder: maps a path prefix that the metadata records to the
  // prefix under which the files are now.
  std::map<std::string, std::string> relocations;

  auto operator<=>(const TablePath&) const = default;
};

// Returns null if there is no table at the path. Messages call the table `name`. If
// `read_only_reason` is not empty, writes to a Delta table are refused with that message. An
// Iceberg table that is opened by path is always read-only.
table::TablePtr OpenPathTable(const table::Io& io, const TablePath& at, const std::string& name,
                              const LoadContext& context, std::string read_only_reason = "");

// Returns an empty Delta table that its first commit creates in the folder `path`.
table::TablePtr StagePathTable(const table::Io& io, const std::string& path,
                               const table::NewTable& definition);

// Refuses to create a table in a folder that holds files, which VACUUM would delete as orphan
// files.
void CheckEmpty(storage::ObjectStore& store, const std::string& folder);

}  // namespace tarn::catalog
