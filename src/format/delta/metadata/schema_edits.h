#pragma once

#include "format/delta/metadata/metadata.h"

namespace tarn::delta {

// The circumstances of a commit that decide how its schema may change, and how it is recorded.
struct SchemaChangeOptions {
  bool may_add_features = false;
  // The table has a flow state after the commit. That state names columns by field id, so the
  // schema must store the ids.
  bool has_flow_state = false;
  // For RESTORE, the metadata of the restored version. No remaining file has a column that this
  // metadata lacks.
  const DeltaMetadata* restored = nullptr;
  bool rewrites_all_files = false;  // As in table::Intent.
};

// Whether a field's name has a character that Parquet readers may reject, so that the table needs
// column mapping.
bool NeedsMapping(std::span<const table::Field> fields);

// Implements table::Committer::PropertiesNeededFor.
table::PropertyChanges PropertiesNeededFor(const DeltaMetadata& base, const table::Schema& next);

// Stores `schema`, the successor of the schema of `base`, in the action of `next`. If the schema
// needs a feature that `next` lacks, fails with a message that says how to enable the feature.
void WriteSchema(const DeltaMetadata& base, const table::Schema& schema,
                 const SchemaChangeOptions& options, DeltaMetadata& next);

}  // namespace tarn::delta
