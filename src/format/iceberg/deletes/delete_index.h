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
struct Deletes {
  struct Equality {
    std::shared_ptr<const EqualityDeletes> group;
    std::span<const EntryRef> files;  // never empty
  };

  // Of deleted rows, if metadata tells.
  std::optional<int64_t> Count() const;
  bool SameAs(const Deletes& other) const;

  // Those that serve no other data file.
  std::vector<EntryRef> Exclusive() const;

  EntryRef vector;
  std::vector<std::shared_ptr<const PositionDeletes>> positions;  // none if there is a vector
  std::vector<Equality> equalities;
};

struct IcebergFile final : table::LiveFile {
  table::Positions ReadDeletes() const override;
  table::Positions ReadVector() const;

  EntryRef data;
  Deletes deletes;
  std::shared_ptr<const FileAccess> access;
};

// One snapshot's delete files, arranged by the data files that they apply to.
class DeleteIndex {
 public:
  // `access` must outlive the index.
  DeleteIndex(std::vector<EntryRef> files, const Metadata& metadata, const FileAccess& access);

  Deletes For(const EntryRef& data) const;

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
  Lists<EqualityDeletes> equalities_by_partition_;  // the empty key has those for every partition
};

// The positions in the deletion vector that `entry` describes.
table::Positions ReadDeletionVector(const FileAccess& access, const ManifestEntry& entry);

}  // namespace tarn::iceberg
