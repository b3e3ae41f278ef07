#pragma once

#include "engine/files/records/records.h"
#include "engine/files/scan/file_columns.h"

// The hidden columns of a scan of a topic's records.
namespace tarn::files {

// A column whose value comes from a row's record.
struct RecordColumn {
  std::string name;
  LogicalType type;
  void (*write)(const StoredRecord& record, Vector& vector, idx_t row);
};

std::vector<RecordColumn> RecordColumns();
// The columns that are the same for a whole partition.
std::vector<FileColumn> TopicColumns();

}  // namespace tarn::files
