#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "format/iceberg/deletes/equality_deletes.h"
#include "format/iceberg/deletes/position_deletes.h"

namespace tarn::iceberg {

// The delete files that apply to one data file.
struct AppliedDeletes {
  // The files of one group of equality deletes that may apply to the data file.
  struct Equality {
    std::shared_ptr<const EqualityDeletes> group;
    std::span<const EntryRef> files;  // Never empty.
  };

  // The number of deleted rows, if the metadata alone gives it.
  std::optional<int64_t> Count() const;
  // Whether `other` has the same delete files.
  bool SameAs(const AppliedDeletes& other) const;

  // The delete files that apply to no other data file.
  std::vector<EntryRef> FileScoped() const;

  EntryRef vector;  // The deletion vector, if there is one.
  // Empty if there is a deletion vector.
  std::vector<std::shared_ptr<const PositionDeletes>> positions;
  std::vector<Equality> equalities;
};

// A snapshot's data file, with its manifest entry and the delete files that apply to it.
struct IcebergFile final : table::LiveFile {
  table::Positions ReadDeletes() const override;
  // The positions in the file's deletion vector alone.
  table::Positions ReadVector() const;

  EntryRef data;
  AppliedDeletes deletes;
  std::shared_ptr<const FileAccess> access;
};

// Indexes one snapshot's delete files by the data files that they apply to.
class DeleteIndex {
 public:
  // `access` must outlive the index.
  DeleteIndex(std::vector<EntryRef> files, const TableMetadata& metadata, const FileAccess& access);

  // The delete files that apply to the data file `data`.
  AppliedDeletes For(const EntryRef& data) const;

  // The delete files that apply to none of `data`.
  std::vector<EntryRef> Unused(std::span<const EntryRef> data) const;

 private:
  template <typename T>
  using Lists = std::map<std::string, std::vector<std::shared_ptr<const T>>>;

  const FileAccess& access_;
  std::vector<EntryRef> files_;
  std::map<std::string, EntryRef> vectors_by_path_;
  Lists<PositionDeletes> positions_by_path_;
  Lists<PositionDeletes> positions_by_partition_;
  // The empty key has the deletes that apply to every partition.
  Lists<EqualityDeletes> equalities_by_partition_;
};

// The positions in the deletion vector that `entry` describes.
table::Positions ReadDeletionVector(const FileAccess& access, const ManifestEntry& entry);

}  // namespace tarn::iceberg
