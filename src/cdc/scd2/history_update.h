#pragma once

#include "cdc/scd1/slice_update.h"
#include "cdc/scd2/history_builder.h"

namespace tarn::cdc {

// Applies one slice to a type 2 table. Each key's history is rebuilt from all of the key's events,
// and only the row versions that differ from the stored ones are written. Not thread-safe, but the
// updates of several slices may run at once.
class HistoryUpdate {
 public:
  // `logged` and `stored` are the slice's rows of the event log and of the table, as FetchAll
  // returns them. `target` and `slice` must outlive the update.
  HistoryUpdate(ClientContext& context, const Target& target, const Slice& slice,
                const dd::ColumnDataCollection& logged, const dd::ColumnDataCollection& stored);

  // Writes the new and changed row versions to `rows`, and the new events to `log`. Call it once.
  void Write(engine::ChangeWriter& rows, duck::ParquetWriter& log);

  // The results, which are known after Write.
  const RowsByFile& deleted() const { return deleted_; }
  const RowsByFile& updated() const { return updated_; }
  const Counts& counts() const { return counts_; }

 private:
  // A row version that is in the table.
  struct Stored {
    uint32_t key;
    std::string start;
    uint32_t row;      // The version's row in the pool.
    uint32_t end_row;  // A pool row that has the version's __END_AT in its __START_AT column.
    StoredRow location;
    bool is_from_events;      // False if no event wrote the row.
    bool is_matched = false;  // Whether the rebuilt history has a version with the same start.
  };
  // A row version to write, and the stored version that it replaces, if any.
  struct Written {
    const VersionOfKey* version;
    const Stored* replaced;
  };

  std::vector<std::string> Sequences(const DataChunk& rows, size_t column) const;
  uint32_t Pool(const DataChunk& rows);
  void AddSent(const DataChunk& events, uint32_t first_event);
  void AddLogged(const DataChunk& rows);
  void AddStored(const DataChunk& rows);
  void CheckSnapshot() const;
  std::vector<Written> Compare(const HistoryBuilder& builder);
  void WriteVersions(const HistoryBuilder& builder, std::span<const Written> written,
                     engine::ChangeWriter& writer) const;
  void WriteLog(const HistoryBuilder& builder, duck::ParquetWriter& writer) const;

  const Target& target_;
  const Target::History& history_;
  const Slice& slice_;
  RowPool pool_;
  std::vector<Event> events_;
  std::vector<Stored> stored_;
  RowsByFile deleted_;
  RowsByFile updated_;
  Counts counts_;
};

}  // namespace tarn::cdc
