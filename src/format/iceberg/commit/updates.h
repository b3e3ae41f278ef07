#pragma once

#include "format/iceberg/metadata/metadata.h"

// Expresses a commit as the updates and requirements that a REST catalog takes.
namespace tarn::iceberg {

// The updates that turn `before` into `after`. For a new table, `before` is an empty object.
Json Updates(const Json& before, const Json& after);
// The updates of properties alone. This works on a view's documents too.
Json PropertyUpdates(const Json& before, const Json& after);

// Requires that the table is still `base` in everything that a commit relies on, and that the refs
// which `after` adds do not exist yet. If `base` is null, requires that the table does not exist.
Json Requirements(const TableMetadata* base, const Json& after);

}  // namespace tarn::iceberg
