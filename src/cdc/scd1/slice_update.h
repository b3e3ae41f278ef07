#pragma once

#include "cdc/counts.h"
#include "cdc/lookup/row_pool.h"
#include "cdc/lookup/slice.h"
#include "cdc/scd1/version_map.h"
#include "engine/duck/io/parquet_writer.h"
#include "engine/write/change_writer.h"

namespace tarn::cdc {

// Row positions, by the index of their data file.
using RowsByFile = std::map<uint32_t, std::vector<uint64_t>>;

// Writes `rows`, which have the target's columns and any version map. Adds the row lineage columns
// if the table has them. `replaced` returns the stored row that a new row replaces, or null.
void AppendRows(engine::ChangeWriter::Stream& stream, const engine::ChangeWriter& writer,
                DataChunk& rows, const std::function<const StoredRow*(idx_t)>& replaced);

// Fails for a key that has two upserts, where a mirror or a snapshot allows only one. `row` is a
// pool row that has the key.
[[noreturn]] void FailRepeatedKey(const Target& target, const RowPool& pool, uint32_t row);

// Applies one slice to a type 1 table or a mirror, once the slice's keys have been located. The
// caller constructs the update, fetches the rows in wanted(), and then calls Write. The
// constructor's arguments must outlive the update. Not thread-safe, but the updates of several
// slices may run at once.
class SliceUpdate {
 public:
  // Reconciles every key, from sequences alone.
  SliceUpdate(const Target& target, const VersionMapCodec& codec, const Slice& slice);

  // The stored rows whose values Write needs.
  const RowsByFile& wanted() const { return wanted_; }

  // Writes the new rows and the new tombstones, each in key order. `fetched` has the wanted rows,
  // as FetchRows returns them. A new row has the target's columns, any version map and any row
  // lineage. A tombstone has the key and a sequence. `tombstones` is null for a mirror.
  void Write(ClientContext& context, const dd::ColumnDataCollection& fetched,
             engine::ChangeWriter& rows, duck::ParquetWriter* tombstones);

  // The results, which are known after Write.
  const RowsByFile& deleted() const { return deleted_; }
  const RowsByFile& updated() const { return updated_; }
  const Counts& counts() const { return counts_; }

 private:
  enum class Action : uint8_t { kKeep, kWrite, kWriteIfDifferent, kRemove };

  // What is to happen to one key.
  struct Decision {
    Action action = Action::kKeep;
    bool writes_tombstone = false;
    bool tie = false;
    bool is_incomplete = false;
    bool overruled = false;  // Whether an event replaced a stored value of the same sequence.
    uint32_t stored_row = RowPool::kNullRow;  // The stored row's number in the pool.
    // These two locate the row's new version map in `maps_`.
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

  std::vector<Decision> decisions_;  // By key.
  std::vector<uint32_t> sources_;    // Each ReconciledField::source, by key and then field.
  std::string maps_;                 // The new version maps, end to end.
  // For each field, the keys whose stored and new values must be compared.
  std::vector<std::vector<uint32_t>> contested_;
  // Each event's row in the pool. Until the pool is filled, 1 means that the event is needed.
  std::vector<uint32_t> pool_rows_;
  size_t pool_size_ = 0;

  RowsByFile wanted_;
  RowsByFile deleted_;
  RowsByFile updated_;
  Counts counts_;
};

}  // namespace tarn::cdc
