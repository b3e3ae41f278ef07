#pragma once

#include "engine/files/reader.h"

namespace tarn::files {

// The columns of all the files, and the kinds of all their values where types depend on those.
// Nothing is seen within the variants that are `declared`.
InferredType InferSchema(ClientContext& context, const FileFormat& format, const char* place_name,
                         std::span<const File> files, ErrorPolicy::Mode mode,
                         std::span<const table::Field> declared);

}  // namespace tarn::files
