#pragma once

#include <mutex>

#include "cdc/target.h"
#include "engine/files/change_log.h"

namespace tarn::cdc {

// Checks a change log's events that were first stored in a table, and are read from there. Such
// events still have their log positions, but lack the metadata that tells a new snapshot of the
// whole source table from any other snapshot.
class StoredLog {
 public:
  // Records a chunk's sequences, which are files::LogPosition values. Thread-safe.
  void Observe(const Vector& sequences);

  // Fails if the events have a snapshot other than the one with which the target began.
  void CheckSnapshots(ClientContext& context, const Target& target) const;

  // Sets the columns that the user has declared, or that an earlier batch has given the target.
  void SetKnownColumns(std::vector<table::Field> columns) { known_columns_ = std::move(columns); }
  // Fails if the oldest upsert lacks a column that is not among the known columns. The reason is
  // the same as for CheckNoNewColumn.
  void CheckColumns(const Target& target, const dd::ColumnDataCollection& events) const;

  // Whether the events may be PostgreSQL's, where a change of key can leave values out.
  bool may_omit_values() const { return may_omit_values_; }

 private:
  std::vector<table::Field> known_columns_;
  std::mutex mutex_;
  std::optional<files::LogPosition> lowest_;
  std::optional<files::LogPosition> highest_snapshot_;
  bool may_omit_values_ = false;
};

// Fails if stored events bring a column that the rows of `table` lack. Only the log's own files say
// whether the source has renamed that column, or has given the older rows a default.
void CheckNoNewColumn(const table::Table& table, std::span<const table::Field> incoming);

// Whether the target has rows, and all of them are older than the snapshot at position `snapshot`.
bool IsOlderThan(ClientContext& context, const Target& target, const files::LogPosition& snapshot);

}  // namespace tarn::cdc
