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

// What it takes to read one table's files. They share it, and may outlive the table.
struct FileAccess {
  std::string Locate(const std::string& recorded_path) const;

  std::string LocateFolder(const std::string& recorded_folder) const;

  // Equal for the spellings of one file.
  std::string Canonical(const std::string& recorded_path) const;

  // Without statistics.
  table::DataFile Describe(const EntryRef& entry) const;

  table::Io io;
  Relocations relocations;
  std::vector<table::NameMapping> name_mapping;
};

}  // namespace tarn::iceberg
