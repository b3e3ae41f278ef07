#pragma once

#include "format/iceberg/metadata/metadata.h"

// The difference between two metadata documents, as a REST catalog takes it.
namespace tarn::iceberg {

// The updates that turn `before` into `after`. For a new table, `before` is an empty object.
Json Updates(const Json& before, const Json& after);
// Only those of the properties, which views have too.
Json PropertyUpdates(const Json& before, const Json& after);

// That the table is still `base` in all that a commit relies on, and that it has none of the other
// refs that `after` has. If `base` is null, that there is no table.
Json Requirements(const Metadata* base, const Json& after);

}  // namespace tarn::iceberg
