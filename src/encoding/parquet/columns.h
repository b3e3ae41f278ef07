#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/storage/object_store.h"

namespace tarn::parquet {

// A column of a Parquet file, or a field of a struct within one.
struct StoredField {
  std::string name;
  std::optional<int> id;
};

// The fields of a file at every depth, leaving out the inner nodes that only encode a list, a map
// or a variant. Empty if the file is not Parquet.
std::vector<StoredField> ListFields(std::unique_ptr<storage::ReadableFile> file);

}  // namespace tarn::parquet
