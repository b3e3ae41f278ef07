#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "table/engine.h"

namespace tarn::catalog {

// The table, of any format, whose folder or metadata file is `path`; null if there is none.
// `relocations` map recorded path prefixes outside that folder to where their files lie now.
table::TablePtr OpenPathTable(const table::Io& io, const std::string& path,
                              const std::map<std::string, std::string>& relocations,
                              std::vector<std::string>& warnings);

}  // namespace tarn::catalog
