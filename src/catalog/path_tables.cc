#include "catalog/path_tables.h"

#include "base/error.h"
#include "base/text.h"
#include "delta/delta.h"
#include "iceberg/iceberg.h"

namespace tarn::catalog {
namespace {

delta::Registration AtPath(const table::Io& io, const std::string& path) {
  const size_t last = path.find_last_not_of('/');
  return {io, "'" + path + "'", path.substr(0, last == std::string::npos ? 1 : last + 1)};
}

}  // namespace

bool IsTableFormat(std::string_view word) {
  return EqualsFolded(word, "iceberg") || EqualsFolded(word, "delta");
}

table::TablePtr OpenPathTable(const table::Io& io, const std::string& format,
                              const std::string& path,
                              const std::map<std::string, std::string>& relocations,
                              std::vector<std::string>& warnings) {
  // Where a folder has both, the Iceberg metadata is derived from the log, and may lag.
  if (table::TablePtr table = format == "iceberg" ? nullptr : delta::Open(AtPath(io, path))) {
    if (relocations.empty()) return table;
    Fail(sqlstate::kBadParameter, "'relocate' is not an option of a Delta table");
  }
  return format == "delta" ? nullptr : iceberg::OpenPath(io, path, relocations, warnings);
}

table::TablePtr StagePathTable(const table::Io& io, const std::string& path,
                               const table::Definition& definition) {
  if (definition.format != "delta") {
    Fail(sqlstate::kReadOnly,
         "'{0}' is a path. An Iceberg table is made only by name, in a catalog; delta.`{0}` makes "
         "a Delta table.",
         path);
  }
  // VACUUM would take what is there for the table's own litter.
  if (const auto files = io.store->ListFiles(path); !files.empty()) {
    Fail(sqlstate::kFileExists, "A table cannot be made in '{}', which already holds '{}'", path,
         files.front().path);
  }
  return delta::Stage(AtPath(io, path), definition, nullptr);
}

}  // namespace tarn::catalog
