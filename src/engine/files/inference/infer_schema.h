#pragma once

#include "engine/files/reader.h"

namespace tarn::files {

// Reads the files in parallel, and returns their columns as the fields of the result. Records are
// read only if types depend on the values. Values inside the variants of `declared` are ignored.
InferredType InferSchema(ClientContext& context, const FileFormat& format, const char* record_noun,
                         std::span<const File> files, ErrorPolicy::Mode mode,
                         std::span<const table::Field> declared);

}  // namespace tarn::files
