#include "connector/mysql/values/scalars.h"

#include <charconv>
#include <chrono>

#include "base/numbers.h"
#include "base/time.h"

namespace tarn::connector::mysql {
namespace {

constexpr int kMicroBits = 24;
constexpr uint64_t kMicroMask = (1 << kMicroBits) - 1;

template <typename T>
void AppendNumber(T value, std::string& out, int base = 10) {
  char buffer[24];
  out.append(buffer, std::to_chars(buffer, std::end(buffer), value, base).ptr);
}

// Appends exactly `width` digits.
void AppendDigits(uint64_t value, int width, std::string& out) {
  char* digits = Extend(out, width);
  for (int i = width - 1; i >= 0; --i, value /= 10) digits[i] = static_cast<char>('0' + value % 10);
}

void AppendDay(uint64_t year, uint64_t month, uint64_t day, std::string& out) {
  AppendDigits(year * 1'000'000 + month * 1'000 + day, 10, out);
  out[out.size() - 6] = out[out.size() - 3] = '-';
}

void AppendClock(uint64_t hours, uint64_t minutes, uint64_t seconds, std::string& out) {
  AppendDigits(hours * 1'000'000 + minutes * 1'000 + seconds, hours > 99 ? 9 : 8, out);
  out[out.size() - 6] = out[out.size() - 3] = ':';
}

void AppendFraction(uint64_t micros, int scale, std::string& out) {
  if (scale == 0) return;
  out += '.';
  AppendDigits(micros, 6, out);
  out.resize(out.size() - 6 + scale);
}

// The second 0 stands for the zero date.
void AppendInstant(uint64_t seconds, std::string& out) {
  const CivilDate date =
      seconds == 0 ? CivilDate{} : CivilFromDays(static_cast<int64_t>(seconds / 86'400));
  AppendDay(date.year, date.month, date.day, out);
  out += ' ';
  AppendClock(seconds % 86'400 / 3'600, seconds / 60 % 60, seconds % 60, out);
}

// The whole value is one big-endian number, whose last bytes hold two digits of the fraction each.
// Returns its size in the packed form, and whether it is negative.
std::pair<int64_t, bool> Unpack(std::string_view bytes, int scale, bool is_biased) {
  const int fraction_bytes = (scale + 1) / 2;
  ByteReader reader(bytes);
  const uint64_t stored = TakeBig(reader, bytes.size());
  const uint64_t bias = is_biased ? uint64_t{1} << (8 * bytes.size() - 1) : 0;
  const uint64_t size = stored < bias ? bias - stored : stored - bias;
  const uint64_t fraction = size & ((uint64_t{1} << 8 * fraction_bytes) - 1);
  const uint64_t micros = fraction * static_cast<uint64_t>(PowerOfTen(6 - 2 * fraction_bytes));
  return {static_cast<int64_t>((size >> 8 * fraction_bytes << kMicroBits | (micros & kMicroMask)) &
                               INT64_MAX),
          stored < bias};
}

bool IsNegativeDecimal(std::string_view bytes) {
  return (ByteReader(bytes).Little<uint8_t>() & 0x80) == 0;
}

// Gives `visit` each group of a decimal's digits, with its width. The groups have nine digits,
// counted outwards from the point. The first bit is set unless the number is negative, and then
// every bit is inverted.
template <typename Visit>
void ForEachDigitGroup(std::string_view bytes, int precision, int scale, const Visit& visit) {
  ByteReader reader(bytes);
  const bool is_negative = IsNegativeDecimal(bytes);
  const auto take = [&](int digits) {
    if (digits == 0) return;
    const size_t size = std::min((digits + 1) / 2, 4);
    const uint64_t sign_bit =
        reader.remaining() == bytes.size() ? uint64_t{0x80} << 8 * (size - 1) : 0;
    const uint64_t inversion = is_negative ? (uint64_t{1} << 8 * size) - 1 : 0;
    const uint64_t group = TakeBig(reader, size) ^ sign_bit ^ inversion;
    if (group >= PowerOfTen(digits)) Fail(sqlstate::kCorrupt, "a decimal has too many digits");
    visit(group, digits);
  };
  take((precision - scale) % 9);
  for (int i = 0; i < (precision - scale) / 9 + scale / 9; ++i) take(9);
  take(scale % 9);
}

std::optional<int64_t> DaysOf(uint64_t year, uint64_t month, uint64_t day) {
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(year)),
                                         std::chrono::month(month), std::chrono::day(day)};
  if (year > 9'999 || !date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count();
}

}  // namespace

int64_t ReadDecimal(std::string_view bytes, int precision, int scale) {
  int64_t size = 0;
  ForEachDigitGroup(bytes, precision, scale, [&](uint64_t group, int digits) {
    size = size * static_cast<int64_t>(PowerOfTen(digits)) + static_cast<int64_t>(group);
  });
  return IsNegativeDecimal(bytes) ? -size : size;
}

std::optional<int64_t> ReadDays(std::string_view bytes) {
  const auto date = static_cast<uint64_t>(ReadInteger(bytes, /*is_unsigned=*/true));
  return DaysOf(date >> 9, date >> 5 & 15, date & 31);
}

std::optional<int64_t> ReadMicros(const ColumnFormat& format, std::string_view bytes) {
  constexpr int64_t kMicrosPerSecond = 1'000'000;
  const bool has_fields = format.type == ColumnFormat::kDatetime;
  const int64_t packed = Unpack(bytes, format.scale, /*is_biased=*/has_fields).first;
  const int64_t micros = packed & static_cast<int64_t>(kMicroMask);
  int64_t seconds = packed >> kMicroBits;
  if (packed == 0 || micros >= kMicrosPerSecond ||
      micros % static_cast<int64_t>(PowerOfTen(6 - format.scale)) != 0)
    return std::nullopt;
  if (has_fields) {
    const int64_t months = seconds >> 22;
    const std::optional<int64_t> days = DaysOf(months / 13, months % 13, seconds >> 17 & 31);
    const int64_t hour = seconds >> 12 & 31;
    const int64_t minute = seconds >> 6 & 63;
    const int64_t second = seconds & 63;
    if (!days || hour > 23 || minute > 59 || second > 59) return std::nullopt;
    seconds = ((*days * 24 + hour) * 60 + minute) * 60 + second;
  }
  return seconds * kMicrosPerSecond + micros;
}

void AppendInteger(std::string_view little_endian, bool is_unsigned, std::string& out) {
  const int64_t value = ReadInteger(little_endian, is_unsigned);
  is_unsigned ? AppendNumber(static_cast<uint64_t>(value), out) : AppendNumber(value, out);
}

void AppendDecimal(std::string_view bytes, int precision, int scale, std::string& out) {
  if (IsNegativeDecimal(bytes)) out += '-';
  const size_t start = out.size();
  out += '0';
  ForEachDigitGroup(bytes, precision, scale,
                    [&](uint64_t group, int digits) { AppendDigits(group, digits, out); });
  out.erase(start, std::min(out.find_first_not_of('0', start), out.size() - scale - 1) - start);
  if (scale > 0) out.insert(out.size() - scale, 1, '.');
}

void AppendPackedDate(int64_t packed, std::string& out) {
  const uint64_t date = static_cast<uint64_t>(packed) >> (kMicroBits + 17);
  AppendDay((date >> 5) / 13, (date >> 5) % 13, date & 31, out);
}

void AppendPackedDatetime(int64_t packed, int scale, std::string& out) {
  AppendPackedDate(packed, out);
  out += ' ';
  AppendPackedTime(packed & ((int64_t{1} << (kMicroBits + 17)) - 1), scale, out);
}

void AppendPackedTime(int64_t packed, int scale, std::string& out) {
  if (packed < 0) out += '-';
  const uint64_t size = packed < 0 ? -static_cast<uint64_t>(packed) : packed;
  const uint64_t clock = size >> kMicroBits;
  AppendClock(clock >> 12 & 1023, clock >> 6 & 63, clock & 63, out);
  AppendFraction(size & kMicroMask, scale, out);
}

void AppendTemporal(const ColumnFormat& format, std::string_view bytes, std::string& out) {
  using Type = ColumnFormat::Type;
  if (format.type == Type::kTimestamp || format.type == Type::kDatetime ||
      format.type == Type::kTime) {
    const auto [packed, is_negative] =
        Unpack(bytes, format.scale, /*is_biased=*/format.type != Type::kTimestamp);
    if (format.type == Type::kTime)
      return AppendPackedTime(is_negative ? -packed : packed, format.scale, out);
    if (format.type == Type::kDatetime) return AppendPackedDatetime(packed, format.scale, out);
    // MariaDB has the instants within the first second of 1970.
    if (packed >> kMicroBits == 0 && packed != 0)
      out += "1970-01-01 00:00:00";
    else
      AppendInstant(packed >> kMicroBits, out);
    return AppendFraction(packed & kMicroMask, format.scale, out);
  }
  ByteReader reader(bytes);
  uint64_t value = TakeLittle(reader, bytes.size());
  if (format.type == Type::kDate) return AppendDay(value >> 9, value >> 5 & 15, value & 31, out);
  if (format.type == Type::kOldTimestamp) return AppendInstant(value, out);
  // The other old types hold their digits as one decimal number.
  if (format.type == Type::kOldDatetime) {
    AppendDay(value / 10'000'000'000, value / 100'000'000 % 100, value / 1'000'000 % 100, out);
    out += ' ';
    value %= 1'000'000;
  } else if (value >= 1 << 23) {
    out += '-';
    value = (1 << 24) - value;
  }
  AppendClock(value / 10'000, value / 100 % 100, value % 100, out);
}

// MariaDB shortens the longest run of zeros, even a run of one.
void AppendAddress(std::string_view bytes, std::string& out) {
  constexpr size_t kGroups = 8;
  if (bytes.size() != 2 * kGroups) {
    for (const char& byte : bytes) {
      if (&byte != bytes.data()) out += '.';
      AppendNumber(static_cast<uint8_t>(byte), out);
    }
    return;
  }
  std::array<uint64_t, kGroups> groups{};
  ByteReader reader(bytes);
  size_t gap = kGroups;
  size_t gap_size = 0;
  for (size_t i = 0, run = 0; i < kGroups; ++i) {
    run = (groups[i] = TakeBig(reader, 2)) == 0 ? run + 1 : 0;
    if (run > gap_size) gap = i + 1 - (gap_size = run);
  }
  const bool ends_in_ipv4 = gap == 0 && (gap_size == 6 || (gap_size == 5 && groups[5] == 0xFFFF));
  for (size_t i = 0; i < kGroups; ++i) {
    if (i == gap) out += i == 0 ? "::" : ":";
    if (i >= gap && i < gap + gap_size) continue;
    if (i == 6 && ends_in_ipv4) return AppendAddress(bytes.substr(12), out);
    AppendNumber(groups[i], out, 16);
    if (i + 1 < kGroups) out += ':';
  }
}

}  // namespace tarn::connector::mysql
