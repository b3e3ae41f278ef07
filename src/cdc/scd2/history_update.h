#pragma once

#include "cdc/scd1/slice_update.h"
#include "cdc/scd2/history_rows.h"

namespace tarn::cdc {

// Where the windows of one slice write, and what each window leaves for the next.
struct HistoryOutput {
  HistoryOutput(engine::ChangeWriter& writer, duck::ParquetWriter& log_writer)
      : writer(writer), rows(writer), log(log_writer) {}

  engine::ChangeWriter& writer;
  engine::ChangeWriter::Stream rows;
  duck::ParquetWriter::Stream log;
  SliceResult result;
  ErasedUntil erased;
};

// Applies one window of a slice to a type 2 table. A window is the HistoryRows in a range of keys
// and sequences, and is usually the whole slice. Its events are replayed, and only the row versions
// that differ from the stored ones are written. Not thread-safe, but the updates of several slices
// may run at once.
class HistoryUpdate {
 public:
  // Estimates the memory that a row takes in an update, apart from the row's values.
  static size_t BytesPerRow(const Target& target);

  // `target` and `slice` must outlive the update.
  HistoryUpdate(ClientContext& context, const Target& target, const Slice& slice,
                const dd::ColumnDataCollection& window);

  // Writes the new and changed row versions, and logs the new events. Call it once. If there is a
  // `next` window, the last key's current version is added to that window instead, since an event
  // there may end the version.
  void Write(HistoryOutput& output, HistoryRows* next);

 private:
  // A row version that is in the table.
  struct Stored {
    std::string_view order;  // As Event::order, of the version's start.
    std::string_view end;
    uint32_t row = 0;  // The version's row in the pool.
    RowPlace place;
    bool may_stay = false;  // False for a HistoryRows::kOutdatedVersion.
  };
  // A row version to write, and the stored version that it replaces, if any.
  struct Written {
    const VersionOfKey* version;
    const Stored* replaced;
  };

  std::string_view Hold(std::string_view bytes);
  void Load(const DataChunk& rows);
  void SortStored();
  void PassOn(const HistoryBuilder& builder, const VersionOfKey& version, HistoryRows& next);
  std::vector<Written> Compare(const HistoryBuilder& builder,
                               std::span<const VersionOfKey> versions, SliceResult& result);
  void Assemble(const HistoryBuilder& builder, std::span<const Written> written,
                std::vector<dd::sel_t>& pool_rows, DataChunk& chunk) const;
  void WriteVersions(const HistoryBuilder& builder, std::span<const Written> written,
                     HistoryOutput& output) const;
  void WriteLog(const HistoryBuilder& builder, duck::ParquetWriter::Stream& log) const;

  const Target& target_;
  const Target::History& history_;
  const Slice& slice_;
  duck::MemoryReservation memory_;
  dd::ArenaAllocator arena_;
  RowPool pool_;
  std::vector<Event> events_;
  std::vector<Stored> stored_;
};

}  // namespace tarn::cdc
