#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/object_store.h"
#include "table/table.h"

namespace tarn::catalog {

// The table, of any format, whose folder or metadata file is `path`; null if there is none.
// `relocations` map recorded path prefixes outside that folder to where their files lie now.
table::TablePtr OpenPathTable(const std::shared_ptr<storage::ObjectStore>& store,
                              const std::string& path,
                              const std::map<std::string, std::string>& relocations,
                              std::vector<std::string>& warnings);

}  // namespace tarn::catalog
