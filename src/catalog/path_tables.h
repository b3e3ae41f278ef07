#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace tarn::catalog {

// "iceberg" and "delta", in any case.
bool IsTableFormat(std::string_view word);

struct TablePath {
  std::string format;  // empty for any
  std::string path;    // of the table's folder or metadata file
  // From recorded path prefixes outside that folder to where their files lie now.
  std::map<std::string, std::string> relocations;

  auto operator<=>(const TablePath&) const = default;
};

// Null if there is no table. Messages call it `name`. A `read_only_reason` refuses writes to it.
table::TablePtr OpenPathTable(const table::Io& io, const TablePath& at, const std::string& name,
                              const LoadContext& context, std::string read_only_reason = "");

// An empty table that its first commit creates in the folder `path`, outside any catalog.
table::TablePtr StagePathTable(const table::Io& io, const std::string& path,
                               const table::NewTable& definition);

// Refuses to make a table among files, which VACUUM would take for its litter.
void CheckEmpty(storage::ObjectStore& store, const std::string& folder);

}  // namespace tarn::catalog
