#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/files/positions.h"

namespace tarn::engine {

// The keys that equality deletes remove, each with the sequence number of its newest delete. The
// keys are partitioned by hash into blocks that DuckDB can spill, so any number of keys fits the
// memory limit. Add and Seal are for one thread. After Seal, many threads may search.
class DeletedKeyTable {
 public:
  // Collects the positions of one data file's deleted rows. Not thread-safe.
  class Search {
   public:
    // Only the deletes above `sequence` apply to the file.
    Search(const DeletedKeyTable& table, int64_t sequence)
        : table_(table), sequence_(sequence), waiting_(table.partitions_.size()) {}

    // Takes the key of the file's next row.
    void Add(std::string_view key);
    table::Positions Finish();

   private:
    void Flush();

    const DeletedKeyTable& table_;
    int64_t sequence_;
    // Keys wait until there are many, so that a spilled partition is read back for many at once.
    std::vector<std::string> waiting_;
    size_t waiting_bytes_ = 0;
    int64_t next_position_ = 0;
    table::Positions deleted_;
  };

  DeletedKeyTable(dd::BufferManager& buffers, int64_t expected_keys);

  void Add(std::string_view key, int64_t sequence);
  void Seal();

 private:
  using Block = dd::shared_ptr<dd::BlockHandle>;

  struct Partition {
    // Until Seal, these hold the entries as they were added.
    std::string unstored;
    std::vector<std::pair<Block, size_t>> stored;
    // After Seal, this block holds an open-addressing hash table of offsets, and then the entries.
    Block table;
    size_t slot_count = 0;
  };

  size_t PartitionOf(uint64_t hash) const { return (hash >> 32) % partitions_.size(); }
  Block Store(std::string_view bytes);

  dd::BufferManager& buffers_;
  std::vector<Partition> partitions_;
};

}  // namespace tarn::engine
