#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"

// Converts dates and timestamps from Spark's legacy calendar to the proleptic Gregorian calendar,
// which Spark calls rebasing. See base/legacy_calendar.h.
namespace tarn::duck {

// Rebases the values of one column of a file, at any depth. Thread-safe.
class Rebaser {
 public:
  // `is_legacy` is called for each leaf of `column`, in order. An empty `zone` means the session's
  // time zone.
  Rebaser(ClientContext& context, const std::string& zone,
          const dd::MultiFileColumnDefinition& column,
          const std::function<bool(const LogicalType&)>& is_legacy);

  // False if the column has no leaf in the legacy calendar.
  bool is_needed() const { return is_needed_; }
  // The rebaser of a struct's field.
  const Rebaser& field(idx_t position) const { return parts_[position]; }

  // Fails on a timestamp that cannot be rebased exactly.
  Vector Rebase(const Vector& values) const;

 private:
  void RebaseInPlace(Vector& values, idx_t count) const;

  const TimeZone* zone_ = nullptr;  // Set only for a leaf that needs rebasing.
  bool is_needed_ = false;
  std::vector<Rebaser> parts_;
};

using FileReaderPtr = dd::shared_ptr<dd::BaseFileReader>;

// Runs `open`, in which DuckDB opens one Parquet file through kStorePrefix. Records in the reader's
// metadata which columns are in the legacy calendar.
FileReaderPtr OpenAndDetectCalendar(const std::function<FileReaderPtr()>& open);

// Makes a reader from OpenAndDetectCalendar rebase its legacy columns before any filter or
// conversion sees them. Call this last, once the reader knows which columns to read.
void RebaseWhileReading(ClientContext& context, dd::BaseFileReader& reader);

}  // namespace tarn::duck
