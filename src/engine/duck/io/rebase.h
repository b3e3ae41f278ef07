#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"

// Brings dates and timestamps out of Spark's legacy calendar, which base/legacy_calendar.h
// explains.
namespace tarn::duck {

// Rebases the values of one column of a file, at any depth. Thread-safe.
class Rebaser {
 public:
  // `is_legacy` is called for each leaf of `column`, in order. An empty `zone` is the session's.
  Rebaser(ClientContext& context, const std::string& zone,
          const dd::MultiFileColumnDefinition& column,
          const std::function<bool(const LogicalType&)>& is_legacy);

  // False if no value of the column needs it.
  bool is_needed() const { return is_needed_; }
  // The rebaser of a struct's field.
  const Rebaser& field(idx_t position) const { return parts_[position]; }

  // Fails on a timestamp that cannot be rebased exactly.
  Vector Rebase(const Vector& values) const;

 private:
  void RebaseInPlace(Vector& values, idx_t count) const;

  const TimeZone* zone_ = nullptr;  // of a leaf that is needed
  bool is_needed_ = false;
  std::vector<Rebaser> parts_;
};

using FileReaderPtr = dd::shared_ptr<dd::BaseFileReader>;

// Runs `open`, in which DuckDB opens one Parquet file of our store, and notes in the reader which
// columns are in the legacy calendar.
FileReaderPtr OpenNotingCalendar(const std::function<FileReaderPtr()>& open);

// Has such a reader rebase those columns before any filter or conversion sees them. This comes
// last, once the reader knows what to read.
void RebaseWhileReading(ClientContext& context, dd::BaseFileReader& reader);

}  // namespace tarn::duck
