#pragma once

#include "format/delta/metadata/metadata.h"

namespace tarn::delta {

struct SchemaEdit {
  bool may_add_features = false;
  bool keeps_flow = false;  // whose state names columns by their ids
  // That of the version that is restored. No file will be left with a column which it lacks.
  const Metadata* restored = nullptr;
  bool rewrites_all_files = false;  // as in table::Change
};

// Whether Parquet readers would stumble over one of the names.
bool NeedsMapping(std::span<const table::Field> fields);

// Puts `schema`, which follows that of `base`, into `next`. Fails, saying what would allow it, if
// it needs a feature that `next` lacks.
void WriteSchema(const Metadata& base, const table::Schema& schema, const SchemaEdit& edit,
                 Metadata& next);

}  // namespace tarn::delta
