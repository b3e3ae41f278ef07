#pragma once

#include "cdc/index/indexed_by.h"
#include "cdc/index/segment.h"

namespace tarn::cdc {

// An index from keys to the rows of a table's files, in the local cache, so that a batch costs what
// it changes rather than a pass over the table's keys. The index is a few segments: one is added
// for each batch's new files, and small ones are merged. Files never change, so no commit can make
// a segment wrong, and the index holds deleted rows too.
class KeyIndex {
 public:
  // `files` must be all of the table's current files, since the segments of any others are removed.
  // A file is added to the index if `is_wanted` has it, and scans have cost enough already. All the
  // arguments must outlive the index.
  KeyIndex(ClientContext& context, const table::TableDefinition& table, const IndexedBy& by,
           std::span<const table::LiveFilePtr> files, const std::vector<bool>& is_wanted);

  bool Covers(size_t file) const { return is_covered_[file]; }

  // Visits the matches in the covered files, with RowPlace::file as an index into `files`. Throws
  // CacheMiss if a segment is damaged. Thread-safe.
  void Find(std::span<const KeyProbe> probes, const VisitMatches& visit);

  // Removes all the segments, after a CacheMiss.
  void Discard();

 private:
  // A segment, and where each of its files is in `files_`.
  struct Part {
    OpenSegment segment;
    std::vector<uint32_t> numbers;  // kDroppedFile for a file that this part need not cover.
    int64_t row_count = 0;          // The rows of the files that this part covers.
  };

  void Use(OpenSegment segment);
  void Build(std::span<const uint32_t> files);
  void Merge(size_t first_part);
  size_t FirstPartToMerge();

  ClientContext& context_;
  const table::TableDefinition& table_;
  const IndexedBy& by_;
  std::span<const table::LiveFilePtr> files_;
  engine::TableCache cache_;
  std::unordered_map<std::string, uint32_t> numbers_;  // By CacheIdentity.
  std::vector<bool> is_covered_;
  std::vector<Part> parts_;
};

}  // namespace tarn::cdc
