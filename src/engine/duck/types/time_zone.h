#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Converts single values between instants and a zone's local times, both in microseconds since
// 1970, exactly as SQL's casts between TIMESTAMPTZ and TIMESTAMP do. Thread-safe.
class TimeZone {
 public:
  virtual ~TimeZone() = default;

  // The returned zones live as long as the database. An unknown name fails at the first conversion.
  static const TimeZone& Utc();
  static const TimeZone& Named(dd::DatabaseInstance& db, const std::string& name);
  static const TimeZone& OfSession(ClientContext& context);

  virtual const std::string& name() const = 0;
  // Both conversions return nothing if the result is out of range.
  virtual std::optional<int64_t> ToInstant(int64_t local) const = 0;
  virtual std::optional<int64_t> ToLocal(int64_t instant) const = 0;
};

}  // namespace tarn::duck
