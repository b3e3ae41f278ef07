#pragma once

#include <memory>
#include <string>

#include "catalog/catalog.h"
#include "format/table/engine.h"

namespace tarn::catalog {

// An Iceberg REST catalog. Nothing is sent until it is used.
std::shared_ptr<Catalog> OpenRestCatalog(const std::string& name, const table::Properties& options,
                                         table::Io io);

}  // namespace tarn::catalog
