#pragma once

#include "cdc/counts.h"
#include "cdc/lookup/fetch.h"
#include "cdc/lookup/places.h"
#include "cdc/lookup/row_pool.h"
#include "cdc/scd1/version_map.h"
#include "engine/duck/io/parquet_writer.h"
#include "engine/write/change_writer.h"

namespace tarn::cdc {

// What the update of one slice has done to the table's stored rows.
struct SliceResult {
  RowsByFile deleted;
  RowsByFile updated;
  Counts counts;
};

// Writes `rows`, which have the target's columns and any version map. Adds the row lineage columns
// if the table has them. `replaced` has, for each row, the stored row that it replaces, or null.
void AppendRows(engine::ChangeWriter::Stream& stream, const engine::ChangeWriter& writer,
                DataChunk& rows, std::span<const RowPlace* const> replaced);

// Fails for a key that has two upserts, where a mirror or a snapshot allows only one.
[[noreturn]] void FailRepeatedKey(const Target& target, const Slice& slice, uint32_t key);

// Stored rows that an update needs: what FetchRows was given for one slice, and what it returned.
struct FetchedRows {
  std::span<const KeyMatch> wanted;
  const dd::ColumnDataCollection& rows;
};

// Applies one slice to a type 1 table or a mirror, once the slice's keys have been located. The
// caller constructs the update, fetches the rows in wanted(), and then calls Write. The
// constructor's arguments must outlive the update. Not thread-safe, but the updates of several
// slices may run at once.
class SliceUpdate {
 public:
  // Reconciles every key, from sequences alone.
  SliceUpdate(const Target& target, const VersionMapCodec& codec, const Slice& slice);

  // The stored rows whose values Write needs.
  const std::vector<KeyMatch>& wanted() const { return wanted_; }

  // Writes the new rows and the new tombstones, each in key order. `fetched` has the wanted rows,
  // and may have others. A new row has the target's columns, any version map and any row lineage. A
  // tombstone has the key and a sequence. `tombstones` is null for a mirror.
  SliceResult Write(ClientContext& context, std::span<const FetchedRows> fetched,
                    engine::ChangeWriter& rows, duck::ParquetWriter* tombstones);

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
    // The event that gives the row all its values, or else the row's entry in `sources_`.
    bool is_from_one_event = false;
    uint32_t source = 0;
    // These two locate the row's new version map in `maps_`.
    uint32_t map_bytes = 0;
    uint64_t map_offset = 0;
  };

  bool DecideIfNewer(uint32_t key);
  void NeedEvent(uint32_t event);
  void KeepMap(Decision& decision, size_t offset);
  const RowVersion* DecodeStored(const Key& key, RowVersion& scratch) const;
  void KeepUnstored(const RowVersion& stored, std::string_view removed_at, RowVersion& row) const;
  bool HasTiedDelete(const Key& key, const RowVersion* stored, const RowVersion& row) const;
  void Decide(uint32_t key, const Reconciled& reconciled);

  dd::sel_t PoolRow(uint32_t key, size_t field) const;

  void PoolEvents(RowPool& pool);
  void PoolStored(RowPool& pool, const FetchedRows& fetched);
  void SettleContests(const RowPool& pool);
  void CountStale();
  bool IsStale(const DataChunk& events, idx_t row, uint32_t key, RowVersion& scratch) const;
  void CheckOneImage() const;
  SliceResult Summarize();

  std::vector<uint32_t> KeysWhere(const auto& is_wanted) const;

  void WriteRows(const RowPool& pool, engine::ChangeWriter& writer) const;
  void WriteTombstones(const RowPool& pool, duck::ParquetWriter& writer) const;
  std::vector<dd::sel_t> KeyRows(std::span<const uint32_t> keys) const;

  const Target& target_;
  const VersionMapCodec& codec_;
  const Slice& slice_;

  std::vector<Decision> decisions_;  // By key.
  // By key: whether the table has anything that is as new as the slice's oldest event.
  std::vector<bool> may_have_stale_;
  std::vector<uint32_t> sources_;  // Each ReconciledField::source, by row and then field.
  std::string maps_;               // The new version maps, end to end.
  // For each field, the keys whose stored and new values must be compared.
  std::vector<std::vector<uint32_t>> contested_;
  // Each event's row in the pool. Until the pool is filled, 1 means that the event is needed.
  std::vector<uint32_t> pool_rows_;
  size_t pool_size_ = 0;

  std::vector<KeyMatch> wanted_;
  Counts counts_;
};

}  // namespace tarn::cdc
