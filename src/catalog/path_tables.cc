#include "catalog/path_tables.h"

#include "base/error.h"
#include "iceberg/iceberg.h"
#include "storage/path.h"

namespace tarn::catalog {

table::TablePtr OpenPathTable(const table::Io& io, const std::string& path,
                              const std::map<std::string, std::string>& relocations,
                              std::vector<std::string>& warnings) {
  if (auto table = iceberg::OpenPath(io, path, relocations, warnings)) return table;
  // Read as a folder of Parquet files, it would give deleted rows too.
  if (io.store->Stat(storage::JoinPath(path, "_delta_log"))) {
    Fail(sqlstate::kUnsupported, "'{}' is a Delta Lake table, which is not supported", path);
  }
  return nullptr;
}

}  // namespace tarn::catalog
