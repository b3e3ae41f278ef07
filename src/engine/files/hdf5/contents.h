#pragma once

#include "engine/files/reader.h"

namespace tarn::files::hdf5 {

// Gives a row for each group, dataset, named type and link of a file.
std::unique_ptr<Reader> OpenContents(const Request& request, const File& file);

}  // namespace tarn::files::hdf5
