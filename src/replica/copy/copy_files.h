#pragma once

#include "connector/database.h"
#include "engine/duck/duckdb.h"
#include "format/table/table.h"

namespace tarn::replica {

// The progress of a copy that is read in ranges, from which another process can resume the copy.
// The files are in the table's state folder, and docs/internals/on-disk-layout.md describes them.
// None is needed once the copy has ended, and a copy that finds one missing or unreadable starts
// again. Thread-safe.
class CopyFiles {
 public:
  CopyFiles(storage::ObjectStore& store, const table::TableDefinition& table,
            const std::string& copy_id);

  // What all of a copy's files have in common.
  struct Plan {
    std::string details;  // The source table's.
    table::Schema base;   // The table's schema when the copy began.
    table::Schema schema;
    std::vector<connector::ColumnId> column_ids;
    std::vector<connector::ColumnId> key_ids;
    connector::Position start = 0;
    std::vector<connector::Range> ranges;
  };
  void SavePlan(const Plan& plan) const;
  std::optional<Plan> LoadPlan() const;

  // The data files that hold one range's rows.
  void SaveRange(size_t index, const std::vector<table::DataFile>& files) const;
  std::map<size_t, std::vector<table::DataFile>> LoadRanges() const;

  // The keys that one round saw change: for each part, the texts of one key after another.
  using Keys = std::map<connector::PartId, std::vector<std::string>>;
  void SaveKeys(int64_t index, const Keys& keys) const;
  // Fails with kMustCopy if the file is missing or unreadable.
  Keys LoadKeys(int64_t index) const;

  // Removes the files of this class, but no data file. Whatever cannot be removed is left to
  // VACUUM.
  void Remove() const;

 private:
  void Save(const std::string& name, const std::string& body) const;
  std::optional<std::string> Load(const std::string& name) const;

  storage::ObjectStore& store_;
  const std::string folder_;
};

}  // namespace tarn::replica
