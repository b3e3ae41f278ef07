#pragma once

#include "delta/metadata.h"

namespace tarn::delta {

struct SchemaEdit {
  bool may_add_features = false;
  bool saves_ids = false;
  bool is_restore = false;  // no file will be left that has a column which the schema lacks
};

// Whether Parquet readers would stumble over one of the names.
bool NeedsMapping(std::span<const table::Field> fields);

// Puts `schema`, which follows that of `base`, into `next`. Fails, saying what would allow it, if
// it needs a feature that `next` lacks.
void WriteSchema(const Metadata& base, const table::Schema& schema, const SchemaEdit& edit,
                 Metadata& next);

}  // namespace tarn::delta
