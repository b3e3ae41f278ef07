#include "pipeline/plan/script_parser.h"

#include <re2/re2.h>

#include "base/text.h"
#include "engine/duck/errors.h"

namespace tarn::pipeline {
namespace {

// Matches ${name}, and captures the name.
const RE2& ParameterPattern() {
  static const RE2 kPattern(R"(\$\{([A-Za-z_][A-Za-z0-9_.]*)\})");
  return kPattern;
}

[[noreturn]] void FailAtOffset(size_t offset, std::string_view state, const std::string& message) {
  duck::FailAt(dd::QueryLocation(offset, 0), Error(state, message));
}

// Returns `value` as it is written between the quotes of `token`.
std::string Escaped(const std::string& value, std::string_view token) {
  const bool has_backslash_escapes = token.front() == 'e' || token.front() == 'E';
  std::string escaped;
  for (const char c : value) {
    if (c == token.back() || (c == '\\' && has_backslash_escapes)) escaped += c;
    escaped += c;
  }
  return escaped;
}

// Rewrites a string such as $tag$text$tag$, in which a value could not be escaped.
dd::MatcherToken WithPlainQuotes(const dd::MatcherToken& token) {
  const size_t tag_size = token.text.find('$', 1) + 1;
  dd::MatcherToken plain(
      "'" + Escaped(token.text.substr(tag_size, token.text.size() - 2 * tag_size), "''") + "'",
      token.offset, token.type);
  plain.length = token.length;
  return plain;
}

// A number must not be a string, which a comparison with an integer column would round.
std::vector<dd::MatcherToken> ConstantFor(const std::string& value, size_t offset) {
  using Type = dd::TokenType;
  static const RE2 kNumber(R"(-?(0|[1-9][0-9]{0,18})(\.[0-9]{1,18})?)");
  if (!RE2::FullMatch(value, kNumber))
    return {{"'" + Escaped(value, "''") + "'", offset, Type::STRING_LITERAL}};
  if (value[0] != '-') return {{value, offset, Type::NUMBER_LITERAL}};
  return {{"(", offset, Type::OPERATOR},
          {"-", offset, Type::OPERATOR},
          {value.substr(1), offset, Type::NUMBER_LITERAL},
          {")", offset, Type::OPERATOR}};
}

bool IsPartOfName(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

}  // namespace

ScriptParser::ScriptParser(ClientContext& context, const std::string& text,
                           const ParameterValues& values)
    : values_(values),
      reader_(context, text, [this](sql::Tokens tokens) { return Fill(std::move(tokens)); }) {}

std::string ScriptParser::ValueOf(const std::string& name, size_t offset) {
  const auto given = values_.find(name);
  const char* inherited = std::getenv(name.c_str());
  if (given == values_.end() && inherited == nullptr) {
    FailAtOffset(
        offset, sqlstate::kBadParameter,
        Format("The parameter {0} is not set. Give --set {0}=VALUE, or set the environment "
               "variable {0}.",
               name));
  }
  std::string value = given != values_.end() ? given->second : inherited;
  if (!IsUtf8(value) || value.find('\0') != std::string::npos)
    FailAtOffset(offset, sqlstate::kBadParameter,
                 Format("The parameter {} is not UTF-8 text", name));
  last_values_ += '\0' + value;
  names_.insert(name);
  return value;
}

void ScriptParser::FillQuoted(dd::MatcherToken& token) {
  std::string filled;
  std::string_view rest = token.text;
  std::array<std::string_view, 2> match;
  while (ParameterPattern().Match(rest, 0, rest.size(), RE2::UNANCHORED, match.data(), 2)) {
    const size_t start = match[0].data() - rest.data();
    filled += rest.substr(0, start);
    if (rest.substr(0, start).ends_with('$')) {
      filled += match[0].substr(1);
    } else {
      const size_t offset = token.offset + (match[0].data() - token.text.data());
      filled += Escaped(ValueOf(std::string(match[1]), offset), token.text);
    }
    rest.remove_prefix(start + match[0].size());
  }
  token.text = filled.append(rest);
}

sql::Tokens ScriptParser::Fill(sql::Tokens tokens) {
  const std::string& text = reader_.text();
  sql::Tokens filled;
  size_t end = 0;  // Where the last parameter outside quotes ends.
  for (dd::MatcherToken& token : tokens) {
    if (token.offset < end) continue;
    if (token.type == dd::TokenType::STRING_LITERAL && token.text.starts_with('$') &&
        !token.unterminated)
      token = WithPlainQuotes(token);
    const bool is_quoted =
        token.text.ends_with('\'') || token.text.ends_with('"') || token.text.ends_with('`');
    // A name may end in the dollar sign that begins a parameter.
    const size_t start =
        token.text.ends_with('$') ? token.offset + token.text.size() - 1 : token.offset;
    std::string_view rest = std::string_view(text).substr(std::min(start, text.size()));
    std::string name;
    if (is_quoted && !token.unterminated) {
      FillQuoted(token);
    } else if (rest.starts_with("${") && RE2::Consume(&rest, ParameterPattern(), &name)) {
      if ((start > 0 && IsPartOfName(text[start - 1])) ||
          (!rest.empty() && IsPartOfName(rest[0]))) {
        FailAtOffset(start, sqlstate::kSyntax,
                     Format("${{{0}}} is a value. To make it part of a name, quote the name, as in "
                            "\"${{{0}}}_raw\".",
                            name));
      }
      end = text.size() - rest.size();
      for (dd::MatcherToken& part : ConstantFor(ValueOf(name, start), start)) {
        part.length = end - start;
        filled.push_back(std::move(part));
      }
      continue;
    }
    filled.push_back(std::move(token));
  }
  return filled;
}

dd::unique_ptr<dd::SQLStatement> ScriptParser::Next() {
  last_values_.clear();
  return reader_.Next();
}

}  // namespace tarn::pipeline
