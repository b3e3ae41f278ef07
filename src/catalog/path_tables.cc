#include "catalog/path_tables.h"

#include "base/error.h"
#include "base/text.h"
#include "format/delta/delta.h"
#include "format/iceberg/iceberg.h"

namespace tarn::catalog {
namespace {

delta::DeltaRegistration AtPath(const table::Io& io, const std::string& path,
                                const std::string& name) {
  const size_t last = path.find_last_not_of('/');
  return {
      .io = io, .name = name, .location = path.substr(0, last == std::string::npos ? 1 : last + 1)};
}

}  // namespace

bool IsTableFormat(std::string_view word) {
  return EqualsFolded(word, "iceberg") || EqualsFolded(word, "delta");
}

table::TablePtr OpenPathTable(const table::Io& io, const TablePath& at, const std::string& name,
                              const LoadContext& context, std::string read_only_reason) {
  const auto& [format, path, relocations] = at;
  delta::DeltaRegistration delta = AtPath(io, path, name);
  delta.to_instant = context.to_instant;
  delta.read_only_reason = std::move(read_only_reason);
  // Try Delta first. If a folder has both formats, its Iceberg metadata is derived from the Delta
  // log, and may lag.
  if (table::TablePtr table =
          format == "iceberg" ? nullptr : delta::Open(delta, context.previous)) {
    if (relocations.empty()) return table;
    Fail(sqlstate::kBadParameter, "'relocate' is not an option of a Delta table");
  }
  return format == "delta" ? nullptr
                           : iceberg::OpenPath(io, path, name, relocations, context.warnings);
}

table::TablePtr StagePathTable(const table::Io& io, const std::string& path,
                               const table::NewTable& definition) {
  if (definition.format != "delta") {
    Fail(sqlstate::kReadOnly,
         "'{0}' is a path. An Iceberg table is made only by name, in a catalog; "
         "delta.`{0}` makes a Delta table.",
         path);
  }
  CheckEmpty(*io.store, path);
  return delta::Stage(AtPath(io, path, "'" + path + "'"), definition, nullptr);
}

void CheckEmpty(storage::ObjectStore& store, const std::string& folder) {
  for (const storage::FileStatus& entry : store.List(folder)) {
    const std::vector<storage::FileStatus> files =
        entry.is_folder ? store.ListFiles(entry.path) : std::vector{entry};
    if (files.empty()) continue;
    Fail(sqlstate::kFileExists, "A table cannot be made in '{}', which already holds '{}'", folder,
         files.front().path);
  }
}

}  // namespace tarn::catalog
