#include "engine/spark/values/calendar.h"

#include <re2/re2.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/spark/values/numbers.h"

namespace tarn::spark {
namespace {

// Asking DuckDB for a zone allocates a lasting cache, so names from data are checked here first.
bool IsRegion(dd::DatabaseInstance& db, std::string_view name) {
  static const auto kRegions = [&] {
    std::set<std::string, std::less<>> regions;
    const auto rows = dd::Connection(db).Query("SELECT name FROM system.main.pg_timezone_names()");
    rows->ThrowIfError();
    while (const auto chunk = rows->Fetch()) {
      for (idx_t row = 0; row < chunk->size(); ++row)
        regions.insert(chunk->GetValue(0, row).ToString());
    }
    return regions;
  }();
  return kRegions.contains(name);
}

// Takes from `min` to `max` digits off the front of `text`. More digits than `max` are an error.
std::optional<int64_t> TakeDigits(std::string_view& text, size_t min, size_t max) {
  const size_t count = std::ranges::find_if_not(text, IsDigit) - text.begin();
  if (count < min || count > max) return std::nullopt;
  int64_t number = 0;
  for (const char digit : text.substr(0, count)) number = number * 10 + (digit - '0');
  text.remove_prefix(count);
  return number;
}

bool TakeOneOf(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text[0]) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

// Reads +h, +hh, +h:m, +hhmm, +hh:mm:ss or +hhmmss.
std::optional<int64_t> ReadOffset(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (!TakeOneOf(text, "+-")) return std::nullopt;
  const bool is_packed =
      (text.size() == 4 || text.size() == 6) && std::ranges::all_of(text, IsDigit);
  int64_t offset = 0;
  for (const int64_t unit : {kHour, kMinute, kSecond}) {
    if (unit != kHour && text.empty()) break;
    if (unit != kHour && !is_packed && !TakeOneOf(text, ":")) return std::nullopt;
    std::string_view pair = text.substr(0, 2);
    text.remove_prefix(pair.size());
    const bool may_be_short = unit == kHour || (unit == kMinute && text.empty());
    const std::optional<int64_t> count = TakeDigits(pair, may_be_short ? 1 : 2, 2);
    if (!count || *count > 59) return std::nullopt;
    text = {text.begin() - pair.size(), text.end()};
    offset += *count * unit;
  }
  return text.empty() && offset <= 18 * kHour ? std::optional(sign * offset) : std::nullopt;
}

// Takes a year, and a month and a day if they are there. Only a whole date may have text after it.
std::optional<int32_t> TakeDate(std::string_view& text, size_t year_digits) {
  const int sign = text.starts_with('-') ? -1 : 1;
  TakeOneOf(text, "+-");
  std::array<std::optional<int64_t>, 3> parts = {TakeDigits(text, 4, year_digits), 1, 1};
  for (size_t i = 1; i < parts.size() && !text.empty(); ++i)
    parts.at(i) = TakeOneOf(text, "-") ? TakeDigits(text, 1, 2) : std::nullopt;
  if (!parts[0] || !parts[1] || !parts[2] || (!text.empty() && text[0] != ' ' && text[0] != 'T'))
    return std::nullopt;
  return DateFrom(sign * *parts[0], *parts[1], *parts[2]);
}

// Takes hours, and minutes, seconds and a fraction if they are there. Only a time with seconds may
// have text after it.
std::optional<int64_t> TakeTime(std::string_view& text) {
  int64_t time = 0;
  for (const int64_t unit : {kHour, kMinute, kSecond}) {
    if (unit != kHour && text.empty()) return time;
    const auto count =
        unit == kHour || TakeOneOf(text, ":") ? TakeDigits(text, 1, 2) : std::nullopt;
    if (!count || *count >= (unit == kHour ? 24 : 60)) return std::nullopt;
    time += *count * unit;
  }
  if (!TakeOneOf(text, ".")) return time;
  for (int64_t unit = kSecond / 10; !text.empty() && IsDigit(text[0]); unit /= 10) {
    time += (text[0] - '0') * unit;
    text.remove_prefix(1);
  }
  return time;
}

// Seconds as two digits, and a fraction without zeros at its end.
std::string PrintSeconds(uint64_t micros) {
  std::string text = Format("{:02}.{:06}", micros / kSecond, micros % kSecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace

int32_t CheckedDays(Int128 days) {
  // DuckDB takes the ends of the range for infinity.
  if (days <= -INT32_MAX || days >= INT32_MAX) Fail(sqlstate::kOverflow, "A date is out of range");
  return static_cast<int32_t>(days);
}

int64_t CheckedMicros(Int128 micros) {
  if (micros <= -INT64_MAX + 3 * kDay || micros >= INT64_MAX - 3 * kDay)
    Fail(sqlstate::kOverflow, "A timestamp is out of range");
  return static_cast<int64_t>(micros);
}

std::optional<int32_t> DateFrom(int64_t year, int64_t month, int64_t day) {
  dd::date_t date;
  const bool is_valid = std::in_range<int32_t>(year) && std::in_range<int8_t>(month) &&
                        std::in_range<int8_t>(day) && dd::Date::TryFromDate(year, month, day, date);
  return is_valid ? std::optional(date.days) : std::nullopt;
}

int DaysInMonth(const CivilDate& date) { return dd::Date::MonthDays(date.year, date.month); }

int32_t AddMonths(int64_t days, int64_t months) {
  CivilDate date = CivilFromDays(days);
  const int64_t total = date.year * 12 + date.month - 1 + months;
  date.year = FloorDivide(total, 12);
  date.month = static_cast<int>(FloorModulo(total, 12)) + 1;
  return CheckedDays(
      DateFrom(date.year, date.month, std::min(date.day, DaysInMonth(date))).value_or(INT32_MAX));
}

Zone Zone::OfSession(ClientContext& context) {
  const duck::TimeZone& zone = duck::TimeZone::OfSession(context);
  return {context.db.get(), &zone == &duck::TimeZone::Utc() ? nullptr : &zone, 0};
}

std::optional<Zone> Zone::Find(std::string_view id) const {
  // Java takes these three abbreviations for offsets, where the database of zones has regions.
  for (const auto& [name, hours] : {std::pair("Z", 0), {"EST", -5}, {"MST", -7}, {"HST", -10}}) {
    if (id == name) return AtOffset(hours * kHour);
  }
  for (const std::string_view prefix : {"", "UTC", "GMT", "UT"}) {
    if (!id.starts_with(prefix) || id.empty()) continue;
    if (id == prefix) return AtOffset(0);
    if (const auto offset = ReadOffset(id.substr(prefix.size()))) return AtOffset(*offset);
  }
  if (id.empty() || std::isalpha(static_cast<unsigned char>(id[0])) == 0 || !IsRegion(*db_, id))
    return std::nullopt;
  return Zone(db_, &duck::TimeZone::Named(*db_, std::string(id)), 0);
}

Zone Zone::Get(std::string_view id) const {
  if (const std::optional<Zone> zone = Find(id)) return *zone;
  Fail(sqlstate::kBadParameter, "There is no time zone '{}'", Excerpt(id));
}

std::string Zone::name() const {
  return region_ != nullptr ? region_->name() : (offset_ == 0 ? "UTC" : PrintOffset(offset_));
}

int64_t Zone::OffsetAt(int64_t instant) const {
  if (region_ == nullptr) return offset_;
  return CheckedMicros(region_->ToLocal(instant).value_or(INT64_MAX)) - instant;
}

int64_t Zone::ToInstant(int64_t local, std::optional<int64_t> preferred) const {
  const int64_t before = OffsetAt(CheckedMicros(local) - kDay);
  const int64_t after = OffsetAt(local + kDay);
  if (before == after) return local - before;
  for (const int64_t offset : {preferred.value_or(before), before, after}) {
    if (OffsetAt(local - offset) == offset) return local - offset;
  }
  return local - before;
}

int64_t Zone::Add(int64_t instant, int64_t months, int64_t days, Int128 micros) const {
  const auto move = [&](Int128 day_count) {
    const int64_t offset = OffsetAt(instant);
    instant = ToInstant(CheckedMicros(Int128{instant} + offset + day_count * kDay), offset);
  };
  if (months != 0) move(Int128{AddMonths(ToDate(instant), months)} - ToDate(instant));
  if (days != 0) move(days);
  return CheckedMicros(instant + micros);
}

std::optional<int32_t> ReadDate(std::string_view text) {
  text = TrimBlanks(text);
  return TakeDate(text, 7);
}

std::optional<WrittenTimestamp> ReadTimestamp(std::string_view text, const Zone& session) {
  text = TrimBlanks(text);
  std::string_view rest = text;
  const std::optional<int32_t> date = TakeDate(rest, 6);
  if (!date) {
    static const RE2 kTimeAlone(R"(T\d\d?$|T?\d\d?:\d)");
    if (rest = text; !RE2::Consume(&rest, kTimeAlone)) return std::nullopt;
    Fail(sqlstate::kUnsupported,
         "The Spark dialect does not cast '{}' to a timestamp, because Spark would add the current "
         "date to a time alone",
         Excerpt(text));
  }
  const std::optional<int64_t> time = TakeOneOf(rest, " T") ? TakeTime(rest) : 0;
  if (!time || std::abs(*date) >= INT64_MAX / kDay) return std::nullopt;
  WrittenTimestamp written{.local = *date * kDay + *time};
  if (rest.empty()) return written;
  written.zone = session.Find(TrimBlanks(rest));
  return written.zone ? std::optional(written) : std::nullopt;
}

std::string PrintDate(int64_t days) {
  const CivilDate date = CivilFromDays(days);
  return Format("{}{:04}-{:02}-{:02}", date.year < 0 ? "-" : (date.year > 9999 ? "+" : ""),
                std::abs(date.year), date.month, date.day);
}

std::string PrintLocalTime(int64_t local) {
  const int64_t time = FloorModulo(local, kDay);
  return Format("{} {:02}:{:02}:{}", PrintDate(FloorDivide(local, kDay)), time / kHour,
                time % kHour / kMinute, PrintSeconds(time % kMinute));
}

std::string PrintOffset(int64_t offset) {
  const int64_t size = std::abs(offset);
  const std::string text =
      Format("{}{:02}:{:02}", offset < 0 ? '-' : '+', size / kHour, size % kHour / kMinute);
  return size % kMinute == 0 ? text : text + ":" + PrintSeconds(size % kMinute);
}

std::string PrintInterval(int64_t count, IntervalFields fields) {
  using Field = IntervalFields::Field;
  std::string text = count < 0 ? "-" : "";
  uint64_t rest = count < 0 ? -static_cast<uint64_t>(count) : count;
  for (int i = fields.first; i <= fields.last; ++i) {
    const int64_t size = IntervalFields::SizeOf(static_cast<Field>(i));
    if (i != fields.first) text += i == Field::kMonth ? '-' : (i == Field::kHour ? ' ' : ':');
    text += i == Field::kSecond ? PrintSeconds(rest)
                                : Format("{:0{}}", rest / size, i <= Field::kDay ? 1 : 2);
    rest %= size;
  }
  return Format("INTERVAL '{}' {}", text, fields.ToString());
}

}  // namespace tarn::spark
