#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/iceberg/iceberg.h"
#include "format/iceberg/manifests/manifest.h"
#include "format/table/engine.h"

namespace tarn::iceberg {

// A manifest entry, and the manifest that it came from.
struct EntryRef {
  const ManifestEntry* operator->() const { return entry.get(); }
  explicit operator bool() const { return entry != nullptr; }

  std::shared_ptr<const ManifestEntry> entry;
  std::shared_ptr<const ManifestFile> manifest;
};

// What is needed to find and read one table's files. A "recorded" path is a path as the table's
// metadata has it, which is out of date if the table has moved. The table's IcebergFiles share this
// object, because they may outlive the table.
struct FileAccess {
  // The file's present path, after `relocations` are applied.
  std::string Locate(const std::string& recorded_path) const;

  // As Locate, for a folder.
  std::string LocateFolder(const std::string& recorded_folder) const;

  // A form of the path for comparisons: the different ways to write one file's path give one
  // result.
  std::string Canonical(const std::string& recorded_path) const;

  // The file that `entry` describes, at its present path and without statistics.
  table::DataFile Describe(const EntryRef& entry) const;

  table::Io io;
  Relocations relocations;
  std::vector<table::NameMapping> name_mapping;
};

}  // namespace tarn::iceberg
