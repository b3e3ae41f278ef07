#pragma once

#include <memory>
#include <string>

#include "catalog/catalog.h"
#include "format/table/engine.h"

namespace tarn::catalog {

// Opens an Iceberg REST catalog. No request is sent until the catalog is used.
std::shared_ptr<Catalog> OpenRestCatalog(const std::string& name, const table::Properties& options,
                                         table::Io io);

}  // namespace tarn::catalog
