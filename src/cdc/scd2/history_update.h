#pragma once

#include "cdc/scd1/slice_update.h"
#include "cdc/scd2/history_builder.h"

namespace tarn::cdc {

// What one slice does to a table of type 2. Its keys' histories are worked out afresh from all of
// their events, and only the versions that differ are written.
class HistoryUpdate {
 public:
  // `logged` and `stored` are those keys' rows, as FetchAll gives them.
  HistoryUpdate(ClientContext& context, const Target& target, const Slice& slice,
                const dd::ColumnDataCollection& logged, const dd::ColumnDataCollection& stored);

  void Write(engine::ChangeWriter& rows, duck::ParquetWriter& log);

  // These are known after Write.
  const RowsByFile& deleted() const { return deleted_; }
  const RowsByFile& updated() const { return updated_; }
  const Counts& counts() const { return counts_; }

 private:
  struct Stored {
    uint32_t key;
    std::string start;
    uint32_t row;
    uint32_t end_row;  // whose start is its end
    StoredRow place;
    bool is_ours;
    bool is_matched = false;
  };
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
