// LIKE, and the functions of regular expressions.

#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"
#include "engine/spark/values/unicode.h"

namespace tarn::spark {
namespace {

LastCompiled<Regex> RegexArgument(Call& call, size_t position = 1) {
  return {call, position, [](Text pattern) { return Regex(pattern); }};
}

BoundExpr BindLike(Call& call) {
  call.Default(2, "\\");
  const std::string escape = call.ConstantText(2);
  if (CountCharacters(escape) != 1) Fail(sqlstate::kSyntax, "The ESCAPE of LIKE is one character");
  for (const size_t i : {0, 1}) {
    call.Expect(i, LogicalType::VARCHAR);
    if (call.name == "ilike") call.arguments[i] = Invoke(call.context, "lower", call.Take(i));
  }
  const std::optional<Value> constant = call.FindConstant(1);
  if (constant && constant->ToString().find(escape) == std::string::npos) {
    call.arguments.pop_back();
    return call.BuiltIn("~~");
  }
  LastCompiled<Regex> regex(
      call, 1, [escape](Text pattern) { return Regex(Regex::FromLike(pattern, escape)); });
  return call.Apply([regex](Text text, Text pattern) mutable { return regex(pattern).Find(text); });
}

BoundExpr BindRegexpReplace(Call& call) {
  call.Default(3, Value::INTEGER(1));
  const auto position = call.Constant(3, LogicalType::INTEGER).GetValue<int32_t>();
  if (position < 1) Fail(sqlstate::kBadParameter, "regexp_replace counts positions from 1");
  // Spark would count the position in units of UTF-16, and anchor ^ there.
  if (position > 1)
    Fail(sqlstate::kUnsupported, "The Spark dialect's regexp_replace starts only at position 1");
  return call.Apply(
      [compiled = RegexArgument(call)](Text text, Text pattern, Text replacement) mutable {
        Regex& regex = compiled(pattern);
        std::string replaced;
        size_t copied = 0;
        for (bool found = regex.Find(text); found; found = regex.FindNext()) {
          regex.AppendReplacement(replacement,
                                  replaced.append(text.substr(copied, regex.start() - copied)));
          CheckStringSize(replaced.size());
          copied = regex.end();
        }
        return replaced.append(text.substr(copied));
      });
}

void AddExtractions(const Topic& topic) {
  topic.Add("regexp_extract", {2, 3}, [](Call& call) {
    call.Default(2, Value::INTEGER(1));
    return call.Apply(
        [regex = RegexArgument(call)](Text text, Text pattern, int32_t group) mutable {
          return regex(pattern).Find(text) ? regex(pattern).Group(group).value_or("") : "";
        });
  });
  topic.Add("regexp_extract_all", {2, 3}, [](Call& call) {
    call.Default(2, Value::INTEGER(1));
    return call.Apply(
        [compiled = RegexArgument(call)](Text text, Text pattern, int32_t group, Slot out) mutable {
          Regex& regex = compiled(pattern);
          out.StartList();
          for (bool found = regex.Find(text); found; found = regex.FindNext())
            out.Append().SetText(regex.Group(group).value_or(""));
        },
        LogicalType::LIST(LogicalType::VARCHAR));
  });
  topic.Add("regexp_substr", {2}, [](Call& call) {
    return call.Apply([regex = RegexArgument(call)](Text text, Text pattern) mutable {
      const auto match = regex(pattern).Find(text) ? regex(pattern).Group(0) : std::nullopt;
      return match == "" ? std::nullopt : match;
    });
  });
}

}  // namespace

std::vector<Text> SplitText(Text text, Regex& separator, int32_t limit) {
  std::vector<Text> parts;
  const auto has_room = [&] { return limit <= 0 || std::ssize(parts) < limit - 1; };
  size_t start = 0;
  if (separator.is_empty()) {
    for (Text rest = text; has_room(); start += parts.back().size()) {
      const Text character = rest.empty() ? "" : TakeCharacter(rest);
      if (rest.empty()) break;
      parts.push_back(character);
    }
  } else {
    for (bool found = separator.Find(text); found && has_room(); found = separator.FindNext()) {
      if (separator.end() == 0) continue;
      parts.push_back(text.substr(start, separator.start() - start));
      start = separator.end();
    }
  }
  parts.push_back(text.substr(start));
  return parts;
}

void AddPatterns(const Topic& topic) {
  AddExtractions(topic);
  topic.Add("like ilike", {2, 3}, BindLike);
  topic.Add("rlike regexp regexp_like", {2}, [](Call& call) {
    return call.Apply([regex = RegexArgument(call)](Text text, Text pattern) mutable {
      return regex(pattern).Find(text);
    });
  });
  topic.Add("regexp_replace", {3, 4}, BindRegexpReplace);
  topic.Add("regexp_count", {2}, [](Call& call) {
    return call.Apply([compiled = RegexArgument(call)](Text text, Text pattern) mutable {
      Regex& regex = compiled(pattern);
      int32_t count = 0;
      for (bool found = regex.Find(text); found; found = regex.FindNext()) ++count;
      return count;
    });
  });
  topic.Add("split", {2, 3}, [](Call& call) {
    call.Default(2, Value::INTEGER(-1));
    return call.Apply(
        [regex = RegexArgument(call)](Text text, Text pattern, int32_t limit, Slot out) mutable {
          out.StartList();
          for (const Text part : SplitText(text, regex(pattern), limit)) out.Append().SetText(part);
        },
        LogicalType::LIST(LogicalType::VARCHAR));
  });
  topic.Add("str_to_map", {1, 3}, [](Call& call) {
    call.Default(1, ",");
    call.Default(2, ":");
    call.Require(IsString(call.type(0)) || IsVoid(call.type(0)));
    return call.Apply(
        [between = RegexArgument(call), within = RegexArgument(call, 2)](
            Text text, Text first, Text second, Slot out) mutable {
          MapBuilder map(out);
          for (const Text pair : SplitText(text, between(first), -1)) {
            const std::vector<Text> parts = SplitText(pair, within(second), 2);
            const Slot value = map.Add(parts[0]);
            if (parts.size() > 1) value.SetText(parts[1]);
          }
        },
        LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR));
  });
}

}  // namespace tarn::spark
