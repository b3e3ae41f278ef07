#pragma once

#include "replica/apply/table_write.h"
#include "replica/rows/change_reader.h"

// The steps of a TableWrite. `epoch` is TableState::history_epoch.
namespace tarn::replica {

// Gives the stored rows the defaults of new columns, if the mapping says that this takes a rewrite.
void FillDefaults(TableWrite& write);

// Applies the log's changes.
void ApplyChanges(TableWrite& write, ChangeReader& changes, int epoch);

// The rows of a source table, in new data files that have the mapping's columns.
struct CopiedRows {
  std::vector<table::DataFile> files;
  std::map<std::string, table::Positions> outdated;  // The rows to leave out, by the file's path.
};

// Makes the copied rows the table's current rows, after the `doubtful` changes, which the rows may
// have already. In type 2 the result is as of `stamp`, and the files are only read.
void ApplyCopy(TableWrite& write, const CopiedRows& rows, ChangeReader& doubtful, int epoch,
               const Stamp& stamp);

}  // namespace tarn::replica
