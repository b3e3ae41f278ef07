#include "engine/spark/values/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <re2/re2.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/spark/values/unicode.h"

namespace tarn::spark {
namespace {

// Java's lines end at more characters than PCRE2's do, and never between \r and \n.
constexpr std::string_view kNotLineEnd = R"([^\n\r\x{85}\x{2028}\x{2029}])";
constexpr std::string_view kEndOfText = R"((?=(?:\r\n|(?<!\r)\n|[\r\x{85}\x{2028}\x{2029}])?\z))";
constexpr std::string_view kEndOfLine = R"((?=\z|(?<!\r)\n|[\r\x{85}\x{2028}\x{2029}]))";
constexpr std::string_view kStartOfLine =
    R"((?:(?:\A|(?<=[\n\x{85}\x{2028}\x{2029}])|(?<=\r)(?!\n))(?!\z)))";
// In Java 17, any letter or digit makes a word for \b, though only an ASCII one does for \w.
constexpr std::string_view kWordPart = R"([\p{L}\p{Nd}\p{Mn}_])";

std::string Escaped(std::string_view character) {
  return Format("\\x{{{:X}}}", CodePointOf(character));
}

// Rewrites Java's syntax as PCRE2's. It copies only the syntax that means the same in both.
class RegexTranslator {
 public:
  explicit RegexTranslator(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  std::string Translate() && {
    static const RE2 kFlags(R"(\(\?([imsu]+)\))");
    for (std::string more; RE2::Consume(&rest_, kFlags, &more);) flags_ += more;
    if (Has('i')) out_ += Has('u') ? "(?i)" : "(?ir)";
    while (!rest_.empty()) in_class_ ? TakeInClass() : TakeOutsideClass();
    return std::move(out_);
  }

 private:
  bool Has(char flag) const { return flags_.find(flag) != std::string::npos; }

  [[noreturn]] void Refuse(std::string_view part) const {
    Fail(sqlstate::kUnsupported,
         "The Spark dialect does not support {} in the regular expression '{}'", Excerpt(part),
         Excerpt(pattern_));
  }

  bool Copy(const RE2& syntax) {
    const std::string_view before = rest_;
    if (!RE2::Consume(&rest_, syntax)) return false;
    out_ += before.substr(0, before.size() - rest_.size());
    return true;
  }

  void Literal(std::string_view character) {
    // Without the flag u, Java ignores the case of ASCII letters only.
    if (Has('i') && !Has('u') && ToUpper(character) != ToLower(character) && character.size() > 1)
      Refuse("(?i) with a letter outside ASCII, for which you can write (?iu),");
    out_ += Escaped(character);
  }

  void TakeProperty() {
    static const RE2 kCategory(R"(\\([pP])(?:([LMNPSZ])|\{(?:Is)?([LMNPSZ][a-z]?|C[cf])\}))");
    static const RE2 kPosix(
        R"(\\([pP])\{(Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)\})");
    std::string sign;
    std::string letter;
    std::string name;
    if (!Has('i') && RE2::Consume(&rest_, kCategory, &sign, &letter, &name)) {
      out_ += Format("\\{}{{{}{}}}", sign, letter, name);
    } else if (!Has('i') && RE2::Consume(&rest_, kPosix, &sign, &name)) {
      const std::string posix = Format("[:{}{}:]", sign == "P" ? "^" : "", Lower(name));
      out_ += in_class_ ? posix : "[" + posix + "]";
    } else {
      Refuse(rest_.substr(0, rest_.find('}') + 1));
    }
  }

  void TakeEscape() {
    static const RE2 kAnywhere(R"(\\[dDsSwWhHvVtnrfae])");
    static const RE2 kOutsideClass(R"(\\(?:[AzR]|k<[A-Za-z][A-Za-z0-9]*>))");
    static const RE2 kCode(
        R"(\\(?:u([[:xdigit:]]{4})|x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,5})\}))");
    std::array<std::string, 3> hex;
    const char letter = rest_.size() > 1 ? rest_[1] : 'y';
    if (letter == 'p' || letter == 'P') return TakeProperty();
    if (Copy(kAnywhere) || (!in_class_ && Copy(kOutsideClass))) return;
    if (RE2::Consume(&rest_, kCode, hex.data(), &hex[1], &hex[2])) {
      std::string character;
      const int code_point = std::stoi(Join(hex, ""), nullptr, 16);
      if (IsSurrogate(code_point)) Refuse("the escape of a surrogate");
      AppendCodePoint(code_point, character);
      return Literal(character);
    }
    rest_.remove_prefix(1);
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) return Literal(TakeCharacter(rest_));
    rest_.remove_prefix(std::min<size_t>(1, rest_.size()));
    if (letter == 'Q') {
      while (!rest_.empty() && !rest_.starts_with("\\E")) Literal(TakeCharacter(rest_));
      rest_.remove_prefix(std::min<size_t>(2, rest_.size()));
    } else if (!in_class_ && letter == 'Z') {
      out_ += kEndOfText;
    } else if (!in_class_ && (letter == 'b' || letter == 'B')) {
      out_ += Format("(?{0}(?<={1})(?!{1})|(?<!{1})(?={1}))", letter == 'b' ? "=" : "!", kWordPart);
    } else if (!in_class_ && letter > '0' && letter <= '9' &&
               (rest_.empty() || !IsDigit(rest_[0]))) {
      out_ += Format("\\g{{{}}}", letter);
    } else {
      Refuse(std::string{'\\', letter});
    }
  }

  void TakeInClass() {
    if (rest_.starts_with('[') || rest_.starts_with("&&")) Refuse("a class within a class");
    if (rest_.starts_with('\\')) {
      const bool is_set = rest_.size() > 1 &&
                          std::string_view("dDsSwWhHvVpP").find(rest_[1]) != std::string_view::npos;
      TakeEscape();
      // No range starts at a set, so Java takes the hyphen in [\w-.] for itself.
      if (is_set && rest_.starts_with('-')) Literal(TakeCharacter(rest_));
      return;
    }
    const std::string_view character = TakeCharacter(rest_);
    in_class_ = character != "]";
    character == "]" || character == "-" ? void(out_ += character) : Literal(character);
  }

  void TakeOutsideClass() {
    static const RE2 kSame(
        R"(\(\?(?:[:=!>]|<[=!]|<[A-Za-z][A-Za-z0-9]*>)|\{\d+(?:,\d*)?\}|[)|*+?])");
    static const RE2 kClassStart(R"(\[\^?\]?)");
    if (rest_.starts_with('\\')) return TakeEscape();
    in_class_ = Copy(kClassStart);
    if (in_class_ || Copy(kSame)) return;
    if (rest_.starts_with("(?") || rest_.starts_with("(*") || rest_.starts_with('{'))
      Refuse(rest_.substr(0, rest_.find_first_of(")}") + 1).substr(0, 8));
    const std::string_view character = TakeCharacter(rest_);
    if (character == ".") {
      out_ += Has('s') ? "(?s:.)" : kNotLineEnd;
    } else if (character == "$") {
      out_ += Has('m') ? kEndOfLine : kEndOfText;
    } else if (character == "^") {
      out_ += Has('m') ? kStartOfLine : "\\A";
    } else {
      character == "(" ? void(out_ += character) : Literal(character);
    }
  }

  std::string_view pattern_;
  std::string_view rest_;
  std::string flags_;
  std::string out_;
  bool in_class_ = false;
};

std::string PcreMessage(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

std::shared_ptr<pcre2_code> CompileRegex(std::string_view pattern) {
  const std::string translated = RegexTranslator(pattern).Translate();
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()),
                                   translated.size(), PCRE2_UTF, &error, &offset, nullptr);
  if (code == nullptr) {
    Fail(sqlstate::kBadParameter, "The regular expression '{}' is invalid: {}", Excerpt(pattern),
         PcreMessage(error));
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  return {code, pcre2_code_free};
}

}  // namespace

Regex::Regex(std::string_view pattern) : Regex(pattern, CompileRegex(pattern)) {}

Regex::Regex(std::string_view pattern, std::shared_ptr<pcre2_code> code)
    : pattern_(pattern),
      code_(std::move(code)),
      match_(pcre2_match_data_create_from_pattern(code_.get(), nullptr), pcre2_match_data_free) {}

std::string Regex::FromLike(std::string_view pattern, std::string_view escape) {
  std::string regex = "(?s)\\A";
  for (std::string_view rest = pattern; !rest.empty();) {
    std::string_view character = TakeCharacter(rest);
    if (character == escape) {
      character = rest.empty() ? "" : TakeCharacter(rest);
      if (character != "%" && character != "_" && character != escape) {
        Fail(sqlstate::kBadParameter,
             "In the pattern '{0}' of LIKE, only %, _ or {1} may follow {1}", Excerpt(pattern),
             escape);
      }
      regex += Escaped(character);
    } else {
      regex += character == "%" ? ".*" : (character == "_" ? "." : Escaped(character));
    }
  }
  return regex + "\\z";
}

bool Regex::Find(std::string_view text, size_t start) {
  text_ = text;
  const auto match = [&](uint32_t options) {
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                       PCRE2_NO_UTF_CHECK | options, match_.get(), nullptr);
  };
  int result = match(0);
  // The interpreter is slower, but keeps its stack on the heap.
  if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = match(PCRE2_NO_JIT);
  if (result < PCRE2_ERROR_NOMATCH) {
    Fail(sqlstate::kLimit, "The regular expression '{}' could not be matched against '{}': {}",
         Excerpt(pattern_), Excerpt(text), PcreMessage(result));
  }
  return result >= 0;
}

bool Regex::FindNext() {
  if (end() > start()) return Find(text_, end());
  std::string_view rest = text_.substr(end());
  if (rest.empty()) return false;
  // Java would go on from the middle of such a character, which is two units of UTF-16.
  if (TakeCharacter(rest).size() == 4) {
    Fail(sqlstate::kUnsupported,
         "The regular expression '{}' matches nothing before a character that Spark would cut in "
         "half, in '{}'",
         Excerpt(pattern_), Excerpt(text_));
  }
  return Find(text_, text_.size() - rest.size());
}

int Regex::group_count() const {
  return static_cast<int>(pcre2_get_ovector_count(match_.get())) - 1;
}

std::optional<std::string_view> Regex::Group(int number) const {
  if (number < 0 || number > group_count()) {
    Fail(sqlstate::kBadParameter, "The regular expression '{}' has {}, so it has no group {}",
         Excerpt(pattern_), Count(group_count(), "group"), number);
  }
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match_.get()) + 2 * number;
  if (bounds[0] == PCRE2_UNSET) return std::nullopt;
  return text_.substr(bounds[0], bounds[1] - bounds[0]);
}

size_t Regex::start() const { return pcre2_get_ovector_pointer(match_.get())[0]; }
size_t Regex::end() const { return pcre2_get_ovector_pointer(match_.get())[1]; }

void Regex::AppendReplacement(std::string_view replacement, std::string& out) const {
  for (size_t i = 0; i < replacement.size(); ++i) {
    const char c = replacement[i];
    const char next = i + 1 < replacement.size() ? replacement[i + 1] : '\0';
    const size_t brace = next == '{' ? replacement.find('}', i) : std::string_view::npos;
    if (c != '$' && (c != '\\' || i + 1 < replacement.size())) {
      out += c == '\\' ? replacement[++i] : c;
    } else if (IsDigit(next)) {
      int number = replacement[++i] - '0';
      while (i + 1 < replacement.size() && IsDigit(replacement[i + 1]) &&
             number * 10 + (replacement[i + 1] - '0') <= group_count())
        number = number * 10 + (replacement[++i] - '0');
      out += Group(number).value_or("");
    } else if (brace != std::string_view::npos) {
      const std::string name(replacement.substr(i + 2, brace - i - 2));
      out += Group(pcre2_substring_number_from_name(code_.get(),
                                                    reinterpret_cast<PCRE2_SPTR>(name.c_str())))
                 .value_or("");
      i = brace;
    } else {
      Fail(sqlstate::kBadParameter, "In the replacement '{}', {} must be escaped with a backslash",
           Excerpt(replacement), c);
    }
  }
}

}  // namespace tarn::spark
