// Functions of strings. Positions count code points, from 1.

#include "base/text.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"
#include "engine/spark/values/unicode.h"

namespace tarn::spark {
namespace {

// The bounds that substring takes from a value of `size` characters or bytes.
std::pair<int64_t, int64_t> SubstringBounds(int64_t size, int32_t position, int32_t length) {
  const int64_t start = position > 0 ? position - 1 : (position < 0 ? size + position : 0);
  const int64_t first = std::max<int64_t>(start, 0);
  return {first, std::max<int64_t>(start + length - first, 0)};
}

Text Substring(Text text, int32_t position, int32_t length) {
  const auto [first, count] =
      SubstringBounds(position < 0 ? CountCharacters(text) : 0, position, length);
  return FirstCharacters(SkipCharacters(text, first), count);
}

BoundExpr BindSubstring(Call& call) {
  call.Default(2, Value::INTEGER(INT32_MAX));
  if (!IsBinary(call.type(0))) return call.Apply(Substring);
  return call.Apply([](Bytes bytes, int32_t position, int32_t length) {
    const auto [first, count] = SubstringBounds(std::ssize(bytes.view), position, length);
    return Bytes{bytes.view.substr(std::min(first, std::ssize(bytes.view)), count)};
  });
}

// Spark has versions of these functions for bytes, which Tarn lacks.
template <typename Body>
void AddForText(const Topic& topic, const char* names, Body body,
                const std::vector<Value>& defaults = {}) {
  constexpr size_t kCount = std::tuple_size_v<typename Signature<Body>::Parameters>;
  const size_t required = kCount - defaults.size();
  topic.Add(names, {required, kCount}, [=](Call& call) {
    call.Require(!IsBinary(call.type(0)));
    for (size_t i = 0; i < defaults.size(); ++i) call.Default(required + i, defaults[i]);
    return call.Apply(body);
  });
}

template <bool kIsLeft>
std::string Pad(Text text, int32_t length, Text pad) {
  const int64_t missing = length - CountCharacters(text);
  if (missing <= 0 || pad.empty()) return std::string(FirstCharacters(text, std::max(length, 0)));
  CheckStringSize(Int128{missing} * std::ssize(pad) / CountCharacters(pad));
  std::string padding;
  const auto [whole, rest] = std::div(missing, CountCharacters(pad));
  for (int64_t i = 0; i < whole; ++i) padding += pad;
  padding += FirstCharacters(pad, rest);
  return kIsLeft ? padding.append(text) : padding.insert(0, text);
}

Text Strip(Text text, Text characters, bool left, bool right) {
  for (Text rest = text; left && !rest.empty(); text = rest) {
    if (characters.find(TakeCharacter(rest)) == Text::npos) break;
  }
  while (right && !text.empty()) {
    size_t last = text.size() - 1;
    while (IsContinuationByte(text[last])) --last;
    if (characters.find(text.substr(last)) == Text::npos) break;
    text = text.substr(0, last);
  }
  return text;
}

int32_t Locate(Text part, Text text, std::optional<int32_t> start) {
  if (part.empty()) return start > 0 ? 1 : 0;
  if (!(start > 0)) return 0;
  const size_t found = text.find(part, text.size() - SkipCharacters(text, *start - 1).size());
  return found == Text::npos ? 0 : CountCharacters(text.substr(0, found)) + 1;
}

std::string Replace(Text text, Text from, Text to) {
  std::string replaced;
  for (size_t found = 0; !from.empty() && (found = text.find(from)) != Text::npos;) {
    CheckStringSize(replaced.append(text.substr(0, found)).append(to).size());
    text.remove_prefix(found + from.size());
  }
  return replaced.append(text);
}

std::string Translate(Text text, Text from, Text to) {
  std::string translated;
  while (!text.empty()) {
    const Text character = TakeCharacter(text);
    const size_t found = from.find(character);
    const Text other =
        found == Text::npos
            ? character
            : FirstCharacters(SkipCharacters(to, CountCharacters(from.substr(0, found))), 1);
    // Spark marks a character to drop with U+0000.
    if (found == Text::npos || other != Text("\0", 1)) translated += other;
  }
  return translated;
}

Text SubstringIndex(Text text, Text delimiter, int32_t count) {
  if (delimiter.empty() || count == 0) return "";
  size_t found = count > 0 ? Text::npos : text.size() - delimiter.size() + 1;
  for (int64_t i = 0; i < std::abs(int64_t{count}); ++i) {
    if (count < 0 && found == 0) return text;
    found = count > 0 ? text.find(delimiter, found + 1) : text.rfind(delimiter, found - 1);
    if (found == Text::npos) return text;
  }
  return count > 0 ? text.substr(0, found) : text.substr(found + delimiter.size());
}

Text SplitPart(Text text, Text delimiter, int32_t number) {
  if (number == 0) Fail(sqlstate::kBadParameter, "split_part counts parts from 1, not from 0");
  std::vector<Text> parts;
  for (size_t found = 0; !delimiter.empty() && (found = text.find(delimiter)) != Text::npos;) {
    parts.push_back(text.substr(0, found));
    text.remove_prefix(found + delimiter.size());
  }
  parts.push_back(text);
  const int64_t position = number > 0 ? number - 1 : std::ssize(parts) + number;
  return position >= 0 && position < std::ssize(parts) ? parts[position] : "";
}

std::string Overlay(Text text, Text replacement, int32_t position, int32_t length) {
  const int64_t skipped = length >= 0 ? length : CountCharacters(replacement);
  return std::string(Substring(text, 1, position - int64_t{1}))
      .append(replacement)
      .append(Substring(text, static_cast<int32_t>(position + skipped), INT32_MAX));
}

int32_t Levenshtein(Text left, Text right) {
  std::vector<int32_t> costs(CountCharacters(right) + 1);
  std::iota(costs.begin(), costs.end(), 0);
  while (!left.empty()) {
    const Text character = TakeCharacter(left);
    int32_t diagonal = costs[0]++;
    Text rest = right;
    for (size_t i = 1; i < costs.size(); ++i) {
      const int32_t replaced = diagonal + (TakeCharacter(rest) == character ? 0 : 1);
      diagonal = std::exchange(costs[i], std::min({replaced, costs[i] + 1, costs[i - 1] + 1}));
    }
  }
  return costs.back();
}

int32_t FindInSet(Text word, Text set) {
  const std::vector<std::string> words = Split(set, ',');
  const auto found = std::ranges::find(words, word);
  return found == words.end() ? 0 : found - words.begin() + 1;
}

// Makes the arguments from `first` on strings, unless all are binary. Returns their type.
LogicalType ExpectStrings(Call& call, size_t first) {
  const auto is_binary = [](const BoundExpr& argument) {
    return IsBinary(argument->GetReturnType());
  };
  if (call.size() > first &&
      std::ranges::all_of(std::span(call.arguments).subspan(first), is_binary))
    return LogicalType::BLOB;
  for (size_t i = first; i < call.size(); ++i) call.Expect(i, LogicalType::VARCHAR);
  return LogicalType::VARCHAR;
}

BoundExpr BindConcat(Call& call) {
  if (call.size() == 0) return BoundConstant("");
  if (IsArray(call.type(0))) return BindArrayConcat(call);
  return call.Map(ExpectStrings(call, 0),
                  [joined = std::string()](Cells parts) mutable -> std::optional<Text> {
                    joined.clear();
                    for (const Cell& part : parts) {
                      if (part.is_null()) return std::nullopt;
                      joined += part.text();
                    }
                    return joined;
                  });
}

BoundExpr BindConcatWs(Call& call) {
  for (size_t i = 1; i < call.size(); ++i)
    call.Expect(
        i, IsArray(call.type(i)) ? LogicalType::LIST(LogicalType::VARCHAR) : LogicalType::VARCHAR);
  return call.Apply([joined = std::string()](Text separator, Cells parts) mutable -> Text {
    joined.clear();
    bool is_first = true;
    const auto add = [&](const Cell& part) {
      if (!part.is_null())
        joined.append(std::exchange(is_first, false) ? "" : separator).append(part.text());
    };
    for (const Cell& part : parts) {
      if (part.is_null() || !IsArray(part.type())) {
        add(part);
      } else {
        std::ranges::for_each(part.elements(), add);
      }
    }
    return joined;
  });
}

void AddSearches(const Topic& topic) {
  for (const auto& [name, function] :
       {std::pair("contains", "contains"), {"startswith", "prefix"}, {"endswith", "suffix"}}) {
    topic.Add(name, {2}, [function](Call& call) {
      call.Require(IsString(ExpectStrings(call, 0)));
      return call.BuiltIn(function);
    });
  }
  topic.Simple("instr", [](Text text, Text part) { return Locate(part, text, 1); });
  topic.Simple(
      "locate position",
      [](std::optional<Text> part, std::optional<Text> text, std::optional<int32_t> start) {
        if (!start) return std::optional(0);
        return part && text ? std::optional(Locate(*part, *text, start)) : std::nullopt;
      },
      {Value::INTEGER(1)});
  topic.Simple("find_in_set", FindInSet);
  topic.Simple("levenshtein", Levenshtein);
}

void AddParts(const Topic& topic) {
  topic.Add("substring substr", {2, 3}, BindSubstring);
  AddForText(topic, "left", [](Text text, int32_t count) { return Substring(text, 1, count); });
  topic.Simple("right", [](Text text, std::optional<int32_t> count) -> std::optional<Text> {
    if (!count) return std::nullopt;
    return *count <= 0 ? "" : Substring(text, -*count, INT32_MAX);
  });
  topic.Simple("substring_index", SubstringIndex);
  topic.Simple("split_part", SplitPart);
  topic.Add("trim ltrim rtrim btrim", {1, 2}, [](Call& call) {
    if (call.size() == 2 && call.name != "btrim") std::swap(call.arguments[0], call.arguments[1]);
    call.Default(1, " ");
    return call.Apply(
        [left = call.name != "rtrim", right = call.name != "ltrim"](Text text, Text characters) {
          return Strip(text, characters, left, right);
        });
  });
}

void AddLengths(const Topic& topic) {
  topic.Add("length len char_length character_length", {1}, [](Call& call) {
    if (IsBinary(call.type(0))) return call.As("octet_length");
    return call.Apply([](Text text) { return static_cast<int32_t>(CountCharacters(text)); });
  });
  topic.Add("octet_length bit_length", {1}, [](Call& call) {
    ExpectStrings(call, 0);
    return call.Apply([unit = call.name == "bit_length" ? 8 : 1](Cell value) {
      return static_cast<int32_t>(value.text().size()) * unit;
    });
  });
}

}  // namespace

void AddStrings(const Topic& topic) {
  AddSearches(topic);
  AddParts(topic);
  AddLengths(topic);
  topic.Add("concat", {0, Function::kAny}, BindConcat);
  topic.Add("concat_ws", {1, Function::kAny}, BindConcatWs);
  topic.Simple("upper ucase", ToUpper);
  topic.Simple("lower lcase", ToLower);
  topic.Simple("initcap", ToTitle);
  AddForText(topic, "lpad", Pad<true>, {" "});
  AddForText(topic, "rpad", Pad<false>, {" "});
  AddForText(topic, "overlay", Overlay, {Value::INTEGER(-1)});
  topic.Simple("replace", Replace, {""});
  topic.Simple("translate", Translate);
  topic.Simple("repeat", [](Text text, int32_t count) {
    CheckStringSize(Int128{count} * std::ssize(text));
    return dd::StringUtil::Repeat(std::string(text), text.empty() ? 0 : std::max(count, 0));
  });
  topic.Simple("space", [](int32_t count) { return Pad<true>("", count, " "); });
  topic.Add("reverse", {1}, [](Call& call) {
    if (IsArray(call.type(0))) return BindArrayReverse(call);
    return call.Apply([](Text text) {
      std::string reversed(text.size(), ' ');
      while (!text.empty()) {
        const Text character = TakeCharacter(text);
        std::ranges::copy(character, reversed.begin() + text.size());
      }
      return reversed;
    });
  });
  topic.Add("elt", {2, Function::kAny}, [](Call& call) {
    return call.Apply(
        [](int32_t index, Cells values, Slot out) {
          if (index < 1 || index > std::ssize(values))
            Fail(sqlstate::kBadParameter, "elt has no argument for the index {}", index);
          out.Copy(values[index - 1]);
        },
        ExpectStrings(call, 1));
  });
  topic.Rewrite("uuid", {0},
                [](WrittenCall&) { return Deferred("string", duck::Call("uuid", {})); });
}

}  // namespace tarn::spark
