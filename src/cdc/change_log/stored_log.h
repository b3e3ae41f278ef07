#pragma once

#include <mutex>

#include "cdc/target.h"
#include "engine/files/change_log.h"

namespace tarn::cdc {

// A change log's events that were stored in a table, and come from there. They have their positions
// still, but not what tells a new snapshot of the whole source table from any other.
class StoredLog {
 public:
  // Notes a chunk's sequences, which are positions. Thread-safe.
  void See(const Vector& sequences);

  // Fails if the events have a snapshot other than the one with which the target began.
  void CheckSnapshots(ClientContext& context, const Target& target) const;

  // Names the columns that the user or an earlier batch has given the target.
  void Vouch(std::vector<table::Field> columns) { vouched_ = std::move(columns); }
  // Fails if the oldest event lacks any other column, for the same reason as CheckNoNewColumn.
  void CheckColumns(const Target& target, const dd::ColumnDataCollection& events) const;

  // Whether the events may be PostgreSQL's, where a change of key can leave values out.
  bool may_omit_values() const { return may_omit_values_; }

 private:
  std::vector<table::Field> vouched_;
  std::mutex mutex_;
  std::optional<files::LogPosition> lowest_;
  std::optional<files::LogPosition> highest_snapshot_;
  bool may_omit_values_ = false;
};

// Fails if stored events bring a column that `table`'s rows lack. Only the log's own files say
// whether the source has renamed it, or has given those rows a default.
void CheckNoNewColumn(const table::Table& table, std::span<const table::Field> incoming);

// Whether the target has rows, and each is older than the snapshot that ranks at `snapshot`.
bool IsOlderThan(ClientContext& context, const Target& target, const files::LogPosition& snapshot);

}  // namespace tarn::cdc
