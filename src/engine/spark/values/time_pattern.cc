#include "engine/spark/values/time_pattern.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace tarn::spark {
namespace {

// The most times that a letter may be repeated, or 0 if the letter is not supported.
int LongestRun(char letter, TimePattern::Use use) {
  static const std::map<char, int> kRuns = {{'y', 6}, {'M', 4}, {'d', 2}, {'D', 3}, {'a', 1},
                                            {'h', 2}, {'H', 2}, {'k', 2}, {'K', 2}, {'m', 2},
                                            {'s', 2}, {'S', 9}, {'X', 3}, {'x', 3}, {'Z', 3}};
  if (use == TimePattern::kPrint && letter == 'E') return 4;
  if (use == TimePattern::kPrint && (letter == 'Q' || letter == 'q')) return 2;
  return kRuns.contains(letter) ? kRuns.at(letter) : 0;
}

bool IsOffsetLetter(char letter) { return letter == 'X' || letter == 'x' || letter == 'Z'; }

std::string_view Abbreviated(std::string_view name, int count) {
  return count < 4 ? name.substr(0, 3) : name;
}

std::string PrintPatternOffset(char letter, int count, int64_t offset) {
  if (letter == 'X' && offset == 0) return "Z";
  std::string text = PrintOffset(offset / kMinute * kMinute);
  if (letter != 'Z' && count == 1 && text.ends_with(":00")) return text.substr(0, 3);
  return letter != 'Z' && count == 3 ? text : text.erase(3, 1);
}

}  // namespace

bool TimePattern::Token::is_number() const {
  return letter == 'M'
             ? count <= 2
             : letter != 0 && std::string_view("ydDhHkKms").find(letter) != std::string_view::npos;
}

int TimePattern::Token::FixedWidth() const {
  if (letter == 'S') return count == 1 ? 1 : 0;
  return is_number() && count == (letter == 'D' ? 3 : 2) ? count : 0;
}

TimePattern::TimePattern(std::string_view pattern, Use use) {
  const auto refuse = [&](std::string_view part) {
    Fail(sqlstate::kUnsupported, "The Spark dialect cannot {} a time with {}, in the pattern '{}'",
         use == kRead ? "read" : "print", Excerpt(part), Excerpt(pattern));
  };
  bool is_quoted = false;
  int depth = 0;
  for (size_t i = 0; i < pattern.size();) {
    const char c = pattern[i];
    size_t count = 1;
    if (pattern.substr(i, 2) == "''") {
      // Spark splits a pattern that has a fraction at its quotes, which changes their meaning.
      if (use == kRead && pattern.find('S') != std::string_view::npos) refuse("''");
      tokens_.push_back({.count = c});
      count = 2;
    } else if (c == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && std::isalpha(static_cast<unsigned char>(c)) != 0) {
      count = std::min(pattern.find_first_not_of(c, i), pattern.size()) - i;
      if (std::cmp_greater(count, LongestRun(c, use))) refuse(pattern.substr(i, count));
      tokens_.push_back({.letter = c, .count = static_cast<int>(count)});
    } else if (!is_quoted && (c == '[' || c == ']')) {
      depth += c == '[' ? 1 : -1;
      if (depth < 0 || depth > 8) refuse("these brackets");
      tokens_.push_back({.letter = c});
    } else {
      if (!is_quoted && (c == '{' || c == '}' || c == '#')) refuse(pattern.substr(i, 1));
      tokens_.push_back({.count = c});
    }
    i += count;
  }
  if (is_quoted) refuse("a quote that is not closed");
}

void TimePattern::PrintToken(const Token& token, int64_t local, int64_t offset, std::string& text) {
  const int64_t days = FloorDivide(local, kDay);
  const int64_t time = FloorModulo(local, kDay);
  const int64_t hour = time / kHour;
  const auto number = [&](int64_t value) { text += Format("{:0{}}", value, token.count); };
  switch (token.letter) {
    case 'y': {
      const int64_t year = CivilFromDays(days).year;
      if (token.count == 2) return number(std::abs(year) % 100);
      if (year < 0) text += '-';
      if (token.count >= 4 && year >= PowerOfTen(token.count)) text += '+';
      return number(std::abs(year));
    }
    case 'M':
      if (token.count <= 2) return number(CivilFromDays(days).month);
      text += Abbreviated(kMonthNames.at(CivilFromDays(days).month - 1), token.count);
      return;
    case 'Q':
    case 'q':
      return number((CivilFromDays(days).month + 2) / 3);
    case 'd':
      return number(CivilFromDays(days).day);
    case 'D':
      return number(days - DateFrom(CivilFromDays(days).year, 1, 1).value() + 1);
    case 'E':
      text += Abbreviated(kWeekdayNames.at(WeekdayOf(days)), token.count);
      return;
    case 'a':
      text += hour < 12 ? "AM" : "PM";
      return;
    case 'H':
      return number(hour);
    case 'h':
      return number((hour + 11) % 12 + 1);
    case 'K':
      return number(hour % 12);
    case 'k':
      return number((hour + 23) % 24 + 1);
    case 'm':
      return number(time % kHour / kMinute);
    case 's':
      return number(time % kMinute / kSecond);
    case 'S':
      return number(time % kSecond * kNanosPerMicro / PowerOfTen(9 - token.count));
    default:
      if (token.letter == 0) text += static_cast<char>(token.count);
      if (IsOffsetLetter(token.letter))
        text += PrintPatternOffset(token.letter, token.count, offset);
  }
}

std::string TimePattern::Print(int64_t instant, const Zone& zone) const {
  const int64_t local = zone.ToLocal(instant);
  std::string text;
  for (const Token& token : tokens_) PrintToken(token, local, local - instant, text);
  return text;
}

// The text that is left to read, and the fields that have been read. It is copied to try an
// optional section.
class TimePattern::Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  bool is_done() const { return rest_.empty(); }

  // Reads `tokens`, which hold whole optional sections.
  bool Match(std::span<const Token> tokens) {
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].letter != '[') {
        if (!Take(tokens[i], tokens.subspan(i + 1))) return false;
        continue;
      }
      const size_t first = i + 1;
      for (int depth = 1; depth > 0 && ++i < tokens.size();)
        depth += int{tokens[i].letter == '['} - int{tokens[i].letter == ']'};
      if (Reader attempt = *this; attempt.Match(tokens.subspan(first, i - first))) *this = attempt;
    }
    return true;
  }

  std::optional<WrittenTimestamp> Resolve(const Zone& session) {
    const std::optional<int32_t> date = ResolveDate();
    const auto within = [&](char letter, int64_t min, int64_t max) {
      return Field(letter).value_or(min) >= min && Field(letter).value_or(min) <= max;
    };
    if (!date || !within('H', 0, 23) || !within('k', 1, 24) || !within('h', 1, 12) ||
        !within('K', 0, 11) || !within('m', 0, 59) || !within('s', 0, 59) ||
        (Field('k') && !Put('H', *Field('k') % 24)) || (Field('h') && !Put('K', *Field('h') % 12)))
      return std::nullopt;
    if (const auto hour = Field('H'); hour && !(Put('K', *hour % 12) && Put('a', *hour / 12)))
      return std::nullopt;
    const int64_t time = (Field('a').value_or(0) * 12 + Field('K').value_or(0)) * kHour +
                         Field('m').value_or(0) * kMinute + Field('s').value_or(0) * kSecond +
                         Field('S').value_or(0) / kNanosPerMicro;
    WrittenTimestamp written{.local = CheckedMicros(Int128{*date} * kDay + time)};
    if (Field('X')) written.zone = session.AtOffset(*Field('X'));
    return written;
  }

 private:
  static constexpr std::string_view kFields = "yMdDahHkKmsSX";

  std::optional<int64_t>& Field(char letter) { return fields_.at(kFields.find(letter)); }

  // A field that is given twice must have the same value.
  bool Put(char letter, int64_t value) {
    return std::exchange(Field(letter), value).value_or(value) == value;
  }

  std::optional<int32_t> ResolveDate() {
    const int64_t year = Field('y').value_or(1970);
    if (!Field('D')) return DateFrom(year, Field('M').value_or(1), Field('d').value_or(1));
    const std::optional<int32_t> start = DateFrom(year, 1, 1);
    if (!start) return std::nullopt;
    const int32_t days = CheckedDays(*start + *Field('D') - 1);
    const CivilDate date = CivilFromDays(days);
    const bool agrees = date.year == year && Put('M', date.month) && Put('d', date.day);
    return agrees ? std::optional(days) : std::nullopt;
  }

  bool TakeWord(std::string_view word) {
    if (!EqualsFolded(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // Takes from `min` to `max` digits, but leaves `reserved` digits for the fields that follow.
  std::optional<std::string_view> TakeRun(int64_t min, int64_t max, int64_t reserved = 0) {
    const int64_t available = std::ranges::find_if_not(rest_, IsDigit) - rest_.begin();
    if (available < min) return std::nullopt;
    const std::string_view digits = rest_.substr(0, std::clamp(available - reserved, min, max));
    rest_.remove_prefix(digits.size());
    return digits;
  }

  bool TakeNumber(const Token& token, std::span<const Token> later) {
    const bool is_fixed = token.FixedWidth() > 0;
    int reserved = 0;
    for (size_t i = 0; !is_fixed && i < later.size() && later[i].FixedWidth() > 0; ++i)
      reserved += later[i].FixedWidth();
    const bool is_long_year = token.letter == 'y' && token.count >= 4;
    const bool is_negative = !is_fixed && TakeWord("-");
    const bool has_plus = is_long_year && !is_negative && TakeWord("+");
    const int max = is_fixed ? token.count : (token.letter == 'D' && token.count == 2 ? 3 : 18);
    const std::optional<std::string_view> digits = TakeRun(token.count, max, reserved);
    if (!digits) return false;
    const int64_t number = ParseInteger(*digits).value();
    // A year that has more digits than its pattern needs a plus sign.
    if (is_negative ? number == 0 : is_long_year && has_plus != (std::ssize(*digits) > token.count))
      return false;
    const int64_t century = token.letter == 'y' && token.count == 2 ? 2000 : 0;
    return Put(token.letter, is_negative ? -number : century + number);
  }

  bool TakeOffset(const Token& token) {
    if (token.letter == 'X' && TakeWord("Z")) return Put('X', 0);
    const bool is_short = token.letter != 'Z' && token.count == 1;
    if (token.letter == 'x' && is_short && TakeWord("+00")) return Put('X', 0);
    const bool is_negative = TakeWord("-");
    const auto hours = is_negative || TakeWord("+") ? TakeRun(2, 2) : std::nullopt;
    if (!hours || (token.letter != 'Z' && token.count == 3 && !TakeWord(":"))) return false;
    const auto digits = TakeRun(2, 2);
    const int64_t minutes = ParseInteger(digits.value_or("0")).value();
    const int64_t offset = ParseInteger(*hours).value() * kHour + minutes * kMinute;
    return (digits || is_short) && minutes < 60 && offset <= 18 * kHour &&
           Put('X', is_negative ? -offset : offset);
  }

  bool Take(const Token& token, std::span<const Token> later) {
    if (token.is_number()) return TakeNumber(token, later);
    if (IsOffsetLetter(token.letter)) return TakeOffset(token);
    if (token.letter == 'a') return TakeWord("AM") ? Put('a', 0) : TakeWord("PM") && Put('a', 1);
    if (token.letter == 'S') {
      const std::optional<std::string_view> digits = TakeRun(1, token.count);
      return digits && Put('S', ParseInteger(*digits).value() * PowerOfTen(9 - digits->size()));
    }
    if (token.letter == 0) return TakeWord(std::string(1, static_cast<char>(token.count)));
    for (size_t i = 0; i < kMonthNames.size(); ++i) {
      if (TakeWord(Abbreviated(kMonthNames.at(i), token.count))) return Put('M', i + 1);
    }
    return false;
  }

  std::string_view rest_;
  std::array<std::optional<int64_t>, kFields.size()> fields_;
};

std::optional<WrittenTimestamp> TimePattern::Read(std::string_view text,
                                                  const Zone& session) const {
  Reader reader(text);
  return reader.Match(tokens_) && reader.is_done() ? reader.Resolve(session) : std::nullopt;
}

}  // namespace tarn::spark
