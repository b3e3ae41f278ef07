#pragma once

#include <string>

#include "connector/mysql/binlog/table_map.h"

// Reads the log's numbers, times and addresses. Each Append function prints a value as a query
// would give it.
namespace tarn::connector::mysql {

// An unsigned value above INT64_MAX comes back negative.
inline int64_t ReadInteger(std::string_view little_endian, bool is_unsigned) {
  ByteReader reader(little_endian);
  const size_t unused = is_unsigned ? 0 : 64 - 8 * little_endian.size();
  return static_cast<int64_t>(TakeLittle(reader, little_endian.size()) << unused) >> unused;
}
// Returns the digits without their point. `precision` must be at most 18.
int64_t ReadDecimal(std::string_view bytes, int precision, int scale);
// These count from 1970, and return nothing for a value that names no day. ReadDays takes a DATE,
// and ReadMicros a DATETIME or a TIMESTAMP in the present format.
std::optional<int64_t> ReadDays(std::string_view bytes);
std::optional<int64_t> ReadMicros(const ColumnFormat& format, std::string_view bytes);

void AppendInteger(std::string_view little_endian, bool is_unsigned, std::string& out);
void AppendDecimal(std::string_view bytes, int precision, int scale, std::string& out);
// `bytes` are a value of any of the log's types for dates and times.
void AppendTemporal(const ColumnFormat& format, std::string_view bytes, std::string& out);

// These take the 64-bit form that JSON values have, with the microseconds in the low 24 bits.
void AppendPackedDate(int64_t packed, std::string& out);
void AppendPackedDatetime(int64_t packed, int scale, std::string& out);
void AppendPackedTime(int64_t packed, int scale, std::string& out);

// Takes an IP address of 4 or 16 bytes.
void AppendAddress(std::string_view bytes, std::string& out);

}  // namespace tarn::connector::mysql
