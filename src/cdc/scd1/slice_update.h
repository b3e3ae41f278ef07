#pragma once

#include "cdc/counts.h"
#include "cdc/lookup/row_pool.h"
#include "cdc/lookup/slice.h"
#include "cdc/scd1/version_map.h"
#include "engine/duck/io/parquet_writer.h"
#include "engine/write/change_writer.h"

namespace tarn::cdc {

// For each of the table's files, some row positions.
using RowsByFile = std::map<uint32_t, std::vector<uint64_t>>;

// Adds any lineage to rows of the target's columns and version map, and writes them. `replaced`
// gives the stored row that one takes the place of, or null.
void AppendRows(engine::ChangeWriter::Stream& stream, const engine::ChangeWriter& writer,
                DataChunk& rows, const std::function<const StoredRow*(idx_t)>& replaced);

// For a key that has two upserts where a mirror or a snapshot allows one.
[[noreturn]] void FailRepeatedKey(const Target& target, const RowPool& pool, uint32_t row);

// What one located slice does to the table.
class SliceUpdate {
 public:
  // Reconciles every key, from sequences alone.
  SliceUpdate(const Target& target, const VersionMapCodec& codec, const Slice& slice);

  // The stored rows whose values Write needs.
  const RowsByFile& wanted() const { return wanted_; }

  // Writes the new rows and the raised tombstones, each in key order. A row has the target's
  // columns, any version map and any lineage; a tombstone has the key and a sequence.
  void Write(ClientContext& context, const dd::ColumnDataCollection& fetched,
             engine::ChangeWriter& rows, duck::ParquetWriter* tombstones);

  // These are known after Write.
  const RowsByFile& deleted() const { return deleted_; }
  const RowsByFile& updated() const { return updated_; }
  const Counts& counts() const { return counts_; }

 private:
  enum class Action : uint8_t { kKeep, kWrite, kWriteIfDifferent, kRemove };

  struct Decision {
    Action action = Action::kKeep;
    bool raises_tombstone = false;
    bool tie = false;
    bool is_incomplete = false;
    bool overruled = false;  // an event replaced a stored value of its own sequence
    uint32_t stored_row = RowPool::kNullRow;
    uint32_t map_bytes = 0;
    uint64_t map_offset = 0;
  };

  const RowVersion* DecodeStored(const Key& key, RowVersion& scratch) const;
  void KeepUnstored(const RowVersion& stored, std::string_view removed_at, RowVersion& row) const;
  bool HasTiedDelete(const Key& key, const RowVersion* stored, const RowVersion& row) const;
  void Decide(uint32_t key, const Reconciled& reconciled);

  dd::sel_t PoolRow(uint32_t key, size_t field) const;

  void PoolEvents(RowPool& pool);
  void PoolStored(RowPool& pool, const dd::ColumnDataCollection& fetched);
  void SettleContests(const RowPool& pool);
  void CountStale();
  bool IsStale(const DataChunk& events, idx_t row, uint32_t key, RowVersion& scratch) const;
  void CheckOneImage(const RowPool& pool) const;

  std::vector<uint32_t> InKeyOrder(const std::function<bool(const Decision&)>& wanted) const;

  void WriteRows(const RowPool& pool, engine::ChangeWriter& writer) const;
  void WriteTombstones(const RowPool& pool, duck::ParquetWriter& writer) const;
  std::vector<dd::sel_t> KeyRows(std::span<const uint32_t> keys) const;

  const Target& target_;
  const VersionMapCodec& codec_;
  const Slice& slice_;

  std::vector<Decision> decisions_;               // by key
  std::vector<uint32_t> sources_;                 // by key and field
  std::string maps_;                              // the new version maps, end to end
  std::vector<std::vector<uint32_t>> contested_;  // by field: keys whose values must be compared
  std::vector<uint32_t> pool_rows_;               // by event; nonzero for those that are needed
  size_t pool_size_ = 0;

  RowsByFile wanted_;
  RowsByFile deleted_;
  RowsByFile updated_;
  Counts counts_;
};

}  // namespace tarn::cdc
