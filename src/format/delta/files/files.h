#pragma once

#include "format/delta/delta.h"
#include "format/delta/log/snapshot.h"
#include "format/delta/metadata/metadata.h"

// Converts between the log's add and cdc actions and the table layer's data files.
namespace tarn::delta {

// The tag of a cdc action that records table::FileEdits::rows_all_differ.
constexpr const char* kRowsDifferTag = "tarn.rowsAllDiffer";

// A data file or change file of a Delta table, with the action that added it.
struct DeltaFile final : table::LiveFile {
  table::Positions ReadDeletes() const override;

  ActionPtr action;
  std::string location;
  std::shared_ptr<storage::ObjectStore> store;
};

// Converts the add and cdc actions of one snapshot to files, whose statistics and partition values
// have the types of a given schema. No data is read, except to count rows that the log does not.
class FileReader {
 public:
  // `metadata` is the snapshot's, and `current` is the table's latest. All the arguments must
  // outlive the reader.
  FileReader(const DeltaRegistration& table, const DeltaMetadata& metadata,
             const DeltaMetadata& current, const table::Schema& schema);

  // Returns null if no row of the file can match `filter`.
  table::LiveFilePtr Read(const std::string& path, const ActionPtr& action,
                          const table::Predicate& filter = {}) const;

  // A cheap test on a checkpoint's rows, which skips most of the add actions for which Read would
  // return null. The reader and `filter` must outlive the result.
  table::RecordChoice Prefilter(const table::Predicate& filter) const;

 private:
  std::optional<table::Literal> ParsePartitionValue(std::string_view text,
                                                    const table::Type& type) const;
  table::Literal ReadPartitionValue(const Json& values, size_t position) const;

  const table::Io& io_;
  const table::LocalToInstant& to_instant_;
  const std::string& location_;
  const DeltaMetadata& metadata_;
  const DeltaMetadata& current_;
  std::vector<table::Field> columns_with_bounds_;
  bool keeps_all_columns_;  // Whether the files are read with all the columns that they had.
  std::shared_ptr<table::PartitionSpec> spec_;
  std::vector<std::string> partition_keys_;
};

// Builds the members that add and cdc actions share. The file must have been written with `schema`.
Json FileAction(const table::DataFile& file, const std::string& location,
                const table::Schema& schema);

}  // namespace tarn::delta
