#pragma once

#include "replica/apply/apply.h"
#include "replica/copy/copy_files.h"

namespace tarn::replica {

// Writes rows that it reads from a source into new data files, which nothing refers to yet. The
// references must outlive the reader.
struct CopyReader {
  // Reads one range, in a transaction of its own.
  std::vector<table::DataFile> ReadRange(const connector::Range& range) const;

  // The remaining methods read in the snapshot that `database` has open.
  std::vector<table::DataFile> ReadAll() const;
  // Marks the copied rows that have any of the changed keys as outdated, and adds the snapshot's
  // rows for those keys.
  void ReadChangedKeys(const CopyFiles& progress, int64_t key_files, CopiedRows& rows) const;

  ClientContext& context;
  connector::Database& database;
  const connector::SourceTable& source;
  const table::Table& table;
  const Mapping& mapping;
  table::PendingFiles& pending;
  // Is called after each chunk, with its number of rows, and may throw to end the read.
  std::function<void(idx_t)> on_rows;
};

}  // namespace tarn::replica
