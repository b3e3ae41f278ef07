#pragma once

#include <string>

#include "format/iceberg/metadata/metadata.h"

// Edits that make the next metadata document out of the last.
namespace tarn::iceberg {

Json NewDocument(const std::string& location, const table::NewTable& definition);

// A new table with the location, the UUID and the field ids that a catalog has `staged` for it. It
// has the staged format version too, unless `definition` asks for one.
Json StagedDocument(const Json& staged, table::NewTable definition);

// An empty table that keeps the identity and the old snapshots of `base`.
Json ReplacedDocument(const Metadata& base, table::NewTable definition);

// All of `change` but its files.
Json AlteredDocument(const Metadata& base, const table::Change& change);

const Json& CurrentSchema(const Json& document);

// Adds `snapshot` and makes it the head of `branch`.
void AddSnapshot(Json& document, const Json& snapshot, const std::string& branch);

// Records the file that `document` succeeds.
void LogPrevious(Json& document, const std::string& path, int64_t timestamp_ms);

}  // namespace tarn::iceberg
