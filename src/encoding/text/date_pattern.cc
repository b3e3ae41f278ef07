#include "encoding/text/date_pattern.h"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <span>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace tarn::text {

// The state of one parse: the unread text, and the fields read so far. Each method consumes from
// `rest`, and returns whether the text matched.
struct DatePattern::Parts {
  bool Skip(std::string_view word) {
    if (!EqualsFolded(rest.substr(0, word.size()), word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  bool Number(size_t min_digits, size_t max_digits, int& number) {
    size_t count = 0;
    for (number = 0; count < std::min(max_digits, rest.size()) && IsDigit(rest[count]); ++count)
      number = number * 10 + (rest[count] - '0');
    rest.remove_prefix(count);
    return count >= min_digits;
  }

  // Reads one of `names`, whole or as its first three letters. `number` gets its position, from 1.
  bool Name(std::span<const std::string_view> names, int& number) {
    const auto found = std::ranges::find_if(
        names, [&](std::string_view name) { return Skip(name) || Skip(name.substr(0, 3)); });
    number = static_cast<int>(found - names.begin()) + 1;
    return found != names.end();
  }

  bool Offset() {
    has_offset = true;
    const bool is_named = Skip("UTC") || Skip("GMT") || Skip("Z");
    const bool is_west = Skip("-");
    if (!is_west && !Skip("+")) return is_named;
    int hours = 0;
    int minutes = 0;
    if (!Number(2, 2, hours)) return false;
    const bool has_minutes = Skip(":") || (!rest.empty() && IsDigit(rest[0]));
    if (has_minutes && !Number(2, 2, minutes)) return false;
    offset_minutes = (is_west ? -1 : 1) * (hours * 60 + minutes);
    return hours < 24 && minutes < 60;
  }

  std::string_view rest;
  int year = 1970, month = 1, day = 1, day_of_year = 0;
  int hour = 0, minute = 0, second = 0, nanos = 0, offset_minutes = 0;
  bool is_afternoon = false, has_time = false, has_offset = false;
};

namespace {

constexpr std::string_view kMonths[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
constexpr std::string_view kDays[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                      "Friday", "Saturday", "Sunday"};
constexpr std::string_view kNumbers = "yuYMLdDHhmsS";
constexpr int kMaxSections = 8;

[[noreturn]] void FailPattern(const std::string& pattern, std::string_view problem) {
  Fail(sqlstate::kBadParameter, "The FORMAT '{}' {}. An example is 'dd.MM.yyyy HH:mm:ss'.",
       Excerpt(pattern), problem);
}

}  // namespace

DatePattern::DatePattern(std::string pattern) : text_(std::move(pattern)) {
  int64_t nanos = kNanosPerSecond;
  for (const char* name : {"epoch_seconds", "epoch_millis", "epoch_micros", "epoch_nanos"}) {
    if (text_ == name) nanos_per_unit_ = nanos;
    nanos /= 1000;
  }
  if (is_epoch()) return;
  Tokenize();
  if (Has("h") && !Has("a")) FailPattern(text_, "has hours from 1 to 12, but no 'a' for AM and PM");
  if (Has("m") && !Has("Hh")) FailPattern(text_, "has minutes, but no hours; a month is MM");
  if (Has("D") && Has("ML"))
    FailPattern(text_, "has D, the day of the year; the day of the month is dd");
  if (Has("MLdD") && !has_date()) FailPattern(text_, "has no year");
  if (!has_date() && !Has("Hh")) FailPattern(text_, "has neither a year nor an hour");
}

void DatePattern::Tokenize() {
  bool is_quoted = false;
  int depth = 0;
  for (size_t i = 0; i < text_.size(); ++i) {
    const char c = text_[i];
    if (c == '\'' && text_[i + 1] != '\'') {
      is_quoted = !is_quoted;
    } else if (is_quoted ||
               (std::isalpha(static_cast<unsigned char>(c)) == 0 && c != '[' && c != ']')) {
      tokens_.push_back({.letter = 0, .count = c});
      if (c == '\'') ++i;
    } else if (c == '[' || c == ']') {
      depth += c == '[' ? 1 : -1;
      if (depth < 0 || depth > kMaxSections) break;
      tokens_.push_back({.letter = c, .count = 1});
    } else if (kNumbers.find(c) == std::string_view::npos &&
               std::string_view("aEXxZz").find(c) == std::string_view::npos) {
      FailPattern(text_,
                  Format("has the letter {}, which stands for nothing here; put it in quotes", c));
    } else if (i > 0 && text_[i - 1] == c) {
      ++tokens_.back().count;
    } else {
      tokens_.push_back({.letter = c, .count = 1});
    }
  }
  if (is_quoted || depth != 0) FailPattern(text_, "has a quote or a bracket without its partner");
}

bool DatePattern::Has(std::string_view letters) const {
  return std::ranges::any_of(tokens_, [&](const Token& token) {
    return letters.find(token.letter) != std::string_view::npos;
  });
}

bool DatePattern::Take(size_t at, Parts& parts) const {
  const auto [letter, count] = tokens_[at];
  const auto is_number = [&](size_t i) {
    return i < tokens_.size() && kNumbers.find(tokens_[i].letter) != std::string_view::npos &&
           (tokens_[i].letter != 'M' || tokens_[i].count < 3);
  };
  // A leading zero may be left out, unless two numeric fields have no separator between them.
  const size_t min_digits = is_number(at + 1) || is_number(at - 1) ? std::min(count, 2) : 1;
  int ignored = 0;
  switch (letter) {
    case 0:
      return parts.Skip(std::string(1, static_cast<char>(count)));
    case 'y':
    case 'u':
    case 'Y':
      if (count != 2) return parts.Number(4, 4, parts.year);
      if (!parts.Number(2, 2, parts.year)) return false;
      parts.year += 2000;
      return true;
    case 'M':
    case 'L':
      return count > 2 ? parts.Name(kMonths, parts.month)
                       : parts.Number(min_digits, 2, parts.month);
    case 'd':
      // syslog pads a one-digit day with a space.
      if (at > 0 && tokens_[at - 1].count == ' ') parts.Skip(" ");
      return parts.Number(min_digits, 2, parts.day);
    case 'D':
      return parts.Number(1, 3, parts.day_of_year) && parts.day_of_year > 0;
    case 'H':
      parts.has_time = true;
      return parts.Number(min_digits, 2, parts.hour) && parts.hour < 24;
    case 'h':
      parts.has_time = true;
      if (!parts.Number(min_digits, 2, parts.hour) || parts.hour < 1 || parts.hour > 12)
        return false;
      parts.hour %= 12;
      return true;
    case 'm':
      return parts.Number(std::min(count, 2), 2, parts.minute) && parts.minute < 60;
    case 's':
      return parts.Number(std::min(count, 2), 2, parts.second) && parts.second < 60;
    case 'S': {
      const size_t before = parts.rest.size();
      if (!parts.Number(1, 9, parts.nanos)) return false;
      parts.nanos *= static_cast<int>(PowerOfTen(9 - static_cast<int>(before - parts.rest.size())));
      return true;
    }
    case 'a':
      parts.is_afternoon = parts.Skip("PM");
      return parts.is_afternoon || parts.Skip("AM");
    case 'E':
      return parts.Name(kDays, ignored);
    default:
      return parts.Offset();
  }
}

bool DatePattern::Match(size_t& at, Parts& parts) const {
  bool matches = true;
  for (; at < tokens_.size() && tokens_[at].letter != ']'; ++at) {
    if (tokens_[at].letter != '[') {
      matches = matches && Take(at, parts);
      if (!matches && std::none_of(tokens_.begin() + at, tokens_.end(),
                                   [](const Token& t) { return t.letter == ']'; }))
        return false;
    } else if (Parts tried = parts; Match(++at, tried)) {
      parts = tried;
    }
  }
  return matches;
}

std::optional<Timestamp> DatePattern::Parse(std::string_view text) const {
  if (is_epoch()) {
    // Nine decimal places allow a fraction of a second.
    const std::optional<Int128> scaled = ParseDecimal(text, 28, 9);
    if (!scaled || *scaled * nanos_per_unit_ % kNanosPerSecond != 0) return std::nullopt;
    return Timestamp{.nanos = *scaled * nanos_per_unit_ / kNanosPerSecond,
                     .has_time = true,
                     .has_offset = false};
  }
  Parts parts{text};
  size_t at = 0;
  if (!Match(at, parts) || !parts.rest.empty()) return std::nullopt;
  const auto date = std::chrono::year(parts.year) / parts.month / parts.day;
  if (!date.ok() || parts.day_of_year > (date.year().is_leap() ? 366 : 365)) return std::nullopt;
  const int64_t days =
      std::chrono::sys_days(date).time_since_epoch().count() + std::max(parts.day_of_year - 1, 0);
  const int64_t hours = days * 24 + parts.hour + (parts.is_afternoon && parts.hour < 12 ? 12 : 0);
  const int64_t seconds = (hours * 60 + parts.minute - parts.offset_minutes) * 60 + parts.second;
  return Timestamp{.nanos = Int128{seconds} * kNanosPerSecond + parts.nanos,
                   .has_time = parts.has_time,
                   .has_offset = parts.has_offset};
}

}  // namespace tarn::text
