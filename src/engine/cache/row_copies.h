#pragma once

#include "engine/cache/row_codec.h"
#include "engine/cache/table_cache.h"

namespace tarn::engine {

// To give one row, Parquet must decompress whole pages, so reading a scattered 1% of a file costs
// as much as reading all of it. A row copy holds some columns of one data file, uncompressed and
// row by row, in the local cache. This class finds and builds the copies for one read.
class RowCopies {
 public:
  class Copy;

  // Reads rows from one copy. The RowCopies must outlive the reader. Not thread-safe, but several
  // readers may share a copy.
  class Reader {
   public:
    // Adds the row at `position` to `out`, or throws CacheMiss. Ascending positions are fastest.
    void Read(uint64_t position, RowDecoder& out);

   private:
    friend class RowCopies;
    Reader(const TableCache::File<Copy>& file, std::atomic<int64_t>& room_bytes)
        : file_(file), room_bytes_(room_bytes) {}
    void ReadBlock(uint64_t position);

    const TableCache::File<Copy>& file_;
    std::atomic<int64_t>& room_bytes_;
    size_t group_ = 0;
    std::string scratch_;
    std::string block_;
    // The block's rows from `next_position_` up to `end_position_`.
    std::string_view rest_;
    uint64_t next_position_ = 0;
    uint64_t end_position_ = 0;
  };

  // `live` has all of the table's current files, since the copies of any other files are removed.
  // `wanted` has the rows to be read, with no null FileRows::only. Copies are built for the wanted
  // files that are live, if such reads have cost enough already.
  RowCopies(ClientContext& context, const table::TableDefinition& table,
            const std::vector<table::Field>& columns, std::span<const table::LiveFilePtr> live,
            std::span<const table::FileRows> wanted);

  // `file` is an index into `wanted`.
  bool Has(size_t file) const { return copies_[file].has_value(); }
  Reader NewReader(size_t file) { return {copies_[file].value(), cache_.room_bytes()}; }

  // Removes the copies, after a CacheMiss.
  void Discard();

 private:
  std::string NameOf(const table::LiveFile& file) const;
  void Build(ClientContext& context, const table::TableDefinition& table,
             const std::vector<table::Field>& columns, std::span<const table::LiveFilePtr> files);

  TableCache cache_;
  std::vector<std::optional<TableCache::File<Copy>>> copies_;
};

}  // namespace tarn::engine
