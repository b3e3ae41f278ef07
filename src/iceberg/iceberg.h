#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "table/engine.h"

// The ways to get an Iceberg table. Nothing else in this folder is used from outside it.
namespace tarn::iceberg {

// A table's place in a catalog.
struct Registration {
  table::Io io;
  std::shared_ptr<table::MetadataPointer> pointer;
  std::string name;
};

table::TablePtr Load(const Registration& registration, const std::string& metadata_path);

// An empty table that its first commit creates.
table::TablePtr Stage(const Registration& registration, const std::string& location,
                      const table::Definition& definition);

// The read-only table whose folder or metadata file is `path`, read where it now lies; null if
// `path` is neither. `relocations` map other recorded prefixes to where their files lie.
table::TablePtr OpenPath(const table::Io& io, const std::string& path,
                         std::map<std::string, std::string> relocations,
                         std::vector<std::string>& warnings);

}  // namespace tarn::iceberg
