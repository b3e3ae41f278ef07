#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// The Parquet encodings that pack numbers into fewer bits than their type has.
namespace tarn::parquet {

// Appends `values` in the hybrid of run lengths and bit packing, with `width` bits for each value.
// T is uint8_t or uint32_t.
template <typename T>
void AppendHybrid(std::span<const T> values, int width, std::string& out);

// Whether AppendDeltas can encode values between these bounds. Parquet lets differences overflow,
// but values so far apart would not get smaller, and would depend on every reader wrapping around.
template <typename T>
bool HasSmallDeltas(T lowest, T highest) {
  return static_cast<uint64_t>(highest) - static_cast<uint64_t>(lowest) <
         uint64_t{1} << (sizeof(T) == 4 ? 30 : 55);
}

// Appends one page's values as DELTA_BINARY_PACKED. `plain` has at least one value, in the plain
// encoding of T, which is int32_t or int64_t.
template <typename T>
void AppendDeltas(std::string_view plain, std::string& out);

}  // namespace tarn::parquet
