#pragma once

#include <map>
#include <string>
#include <vector>

#include "table/engine.h"

namespace tarn::catalog {

// "iceberg" and "delta", in any case.
bool IsTableFormat(std::string_view word);

// The table whose folder or metadata file is `path`; null if there is none. An empty `format` is
// any. `relocations` map recorded path prefixes outside that folder to where their files lie now.
table::TablePtr OpenPathTable(const table::Io& io, const std::string& format,
                              const std::string& path,
                              const std::map<std::string, std::string>& relocations,
                              std::vector<std::string>& warnings);

// An empty table that its first commit creates in the folder `path`, outside any catalog.
table::TablePtr StagePathTable(const table::Io& io, const std::string& path,
                               const table::Definition& definition);

}  // namespace tarn::catalog
