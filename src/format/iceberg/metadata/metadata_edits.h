#pragma once

#include <string>

#include "format/iceberg/metadata/metadata.h"

// Builds a table's first metadata document, and each later document from the one before it.
namespace tarn::iceberg {

// The document of a new table, which has a new UUID and no snapshots.
Json NewDocument(const std::string& location, const table::NewTable& definition);

// The document of a new table, with the location, the UUID and the field ids that a REST catalog
// has `staged` for the table. The format version is the staged one too, unless `definition` sets
// it.
Json StagedDocument(const Json& staged, table::NewTable definition);

// The document of an empty table that replaces `base`, and keeps its UUID and its old snapshots.
Json ReplacedDocument(const TableMetadata& base, table::NewTable definition);

// The document of `base` with all of `change` applied, apart from the change's files.
Json AlteredDocument(const TableMetadata& base, const table::Change& change);

// The JSON of the document's current schema.
const Json& CurrentSchema(const Json& document);

// Adds `snapshot` and makes it the head of `branch`.
void AddSnapshot(Json& document, const Json& snapshot, const std::string& branch);

// Adds `path`, the metadata file that `document` succeeds, to the document's metadata log.
void LogPrevious(Json& document, const std::string& path, int64_t timestamp_ms);

}  // namespace tarn::iceberg
