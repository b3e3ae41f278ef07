#pragma once

#include "format/delta/delta.h"
#include "format/delta/log/snapshot.h"
#include "format/delta/metadata/metadata.h"

// Add actions as files, and files as add actions.
namespace tarn::delta {

// On a cdc action, for table::Change::rows_all_differ.
constexpr const char* kRowsDifferTag = "tarn.rowsAllDiffer";

struct DeltaFile final : table::LiveFile {
  table::Positions ReadDeletes() const override;

  Action action;
  std::string location;
  std::shared_ptr<storage::ObjectStore> store;
};

// Reads the files of one snapshot, whose metadata is `metadata`, as files of `schema`.
class FileReader {
 public:
  // `current` is the table's newest metadata. All must outlive the reader.
  FileReader(const Registration& table, const Metadata& metadata, const Metadata& current,
             const table::Schema& schema);

  // Null if no row of it can match `filter`.
  table::LiveFilePtr Read(const std::string& path, const Action& action,
                          const table::Predicate& filter = {}) const;

  // Passes over most of the add actions that Read would give null for, at far less cost. The reader
  // and `filter` must outlive it.
  table::RecordChoice Sieve(const table::Predicate& filter) const;

 private:
  std::optional<table::Literal> ParsePartitionValue(std::string_view text,
                                                    const table::Type& type) const;
  table::Literal ReadPartitionValue(const Json& values, size_t position) const;

  const table::Io& io_;
  const table::LocalToInstant& to_instant_;
  const std::string& location_;
  const Metadata& metadata_;
  const Metadata& current_;
  const table::Schema& schema_;
  std::shared_ptr<table::PartitionSpec> spec_;
  std::vector<std::string> partition_keys_;
};

// The members that add and cdc actions share. `schema` is the one that the file was written with.
Json FileAction(const table::DataFile& file, const std::string& location,
                const table::Schema& schema);

}  // namespace tarn::delta
