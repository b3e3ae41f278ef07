#pragma once

#include <string>

#include "connector/mysql/binlog/table_map.h"

// Prints the log's numbers, times and addresses as a query would give them. Each function appends
// to `out`.
namespace tarn::connector::mysql {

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
