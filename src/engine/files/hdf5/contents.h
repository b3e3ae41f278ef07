#pragma once

#include "engine/files/reader.h"

namespace tarn::files::hdf5 {

// Opens a reader that lists an HDF5 file's contents, with a row for each group, dataset, named type
// and link. It serves queries that give no 'dataset' option.
std::unique_ptr<Reader> OpenContents(const Request& request, const File& file);

}  // namespace tarn::files::hdf5
