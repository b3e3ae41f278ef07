#include "encoding/variant/json_parser.h"

#include <simdjson.h>

#include "base/limits.h"
#include "base/text.h"
#include "encoding/variant/json_numbers.h"
#include "encoding/variant/plain_json.h"

namespace tarn::variant {
namespace {

namespace json = simdjson::ondemand;

[[noreturn]] void FailSyntax(simdjson::error_code code) { throw simdjson::simdjson_error(code); }

void AddNumber(json::value& value, Builder& out) {
  const std::string_view token = value.raw_json_token();
  const Builder::Mark mark = out.Begin();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a bracket ends the text
  const char* end = AddExactNumber(token.data(), out);
  if (end != nullptr && token.find_first_not_of(" \t\r\n", end - token.data()) == token.npos)
    return;
  out.Rewind(mark);
  out.Fixed<double>(VariantKind::kDouble, value.get_double());
}

void Add(json::value& value, Depth depth, Builder& out) {
  switch (value.type()) {
    case json::json_type::object: {
      const Depth inside = depth.Inside();
      const Builder::Mark mark = out.Begin();
      for (json::field field : value.get_object()) {
        out.Key(field.unescaped_key());
        Add(field.value(), inside, out);
      }
      if (const auto repeated = out.EndObject(mark)) {
        Fail(sqlstate::kBadJson, "The key '{}' is given twice in one object", Excerpt(*repeated));
      }
      return;
    }
    case json::json_type::array: {
      const Depth inside = depth.Inside();
      const Builder::Mark mark = out.Begin();
      for (json::value element : value.get_array()) {
        out.Element();
        Add(element, inside, out);
      }
      return out.EndArray(mark);
    }
    case json::json_type::string:
      return out.String(value.get_string());
    case json::json_type::number:
      return AddNumber(value, out);
    case json::json_type::boolean:
      return out.Boolean(value.get_bool());
    default:
      if (!value.is_null()) FailSyntax(simdjson::TAPE_ERROR);
      return out.Null();
  }
}

const char* Cause(simdjson::error_code code) {
  switch (code) {
    case simdjson::EMPTY:
      return "it is empty";
    case simdjson::TRAILING_CONTENT:
      return "text follows the value";
    case simdjson::NUMBER_ERROR:
    case simdjson::NUMBER_OUT_OF_RANGE:
      return "a number is malformed or too large";
    case simdjson::STRING_ERROR:
    case simdjson::UNESCAPED_CHARS:
    case simdjson::UNCLOSED_STRING:
    case simdjson::UTF8_ERROR:
      return "a string is malformed";
    default:
      return "a value, a bracket or a comma is missing or misplaced";
  }
}

}  // namespace

struct JsonParser::State {
  json::parser parser;
  std::string padded;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {}
JsonParser::~JsonParser() = default;

void JsonParser::Parse(std::string_view text, Depth depth, Builder& out) {
  CheckSize(text.size());
  // Both parsers need a padded copy. The copy is wrapped in an array, so that simdjson treats a
  // top-level scalar like any other value.
  std::string& padded = state_->padded;
  const size_t size = text.size() + 2;
  if (padded.size() < size + simdjson::SIMDJSON_PADDING)
    padded.resize(size + simdjson::SIMDJSON_PADDING);
  padded[0] = '[';
  text.copy(padded.data() + 1, text.size());
  padded[size - 1] = ']';
  padded[size] = '\0';
  const Builder::Mark mark = out.Begin();
  if (AddPlainJson({&padded[1], text.size()}, depth, out)) return;
  out.Rewind(mark);
  try {
    json::document document = state_->parser.iterate(padded.data(), size, padded.size());
    bool is_empty = true;
    for (json::value element : document.get_array()) {
      if (!std::exchange(is_empty, false)) FailSyntax(simdjson::TRAILING_CONTENT);
      Add(element, depth, out);
    }
    if (!document.at_end()) FailSyntax(simdjson::TRAILING_CONTENT);
    if (is_empty) FailSyntax(simdjson::EMPTY);
  } catch (const simdjson::simdjson_error& error) {
    Fail(sqlstate::kBadJson, "This is not valid JSON, since {}: {}", Cause(error.error()),
         Excerpt(text));
  }
}

}  // namespace tarn::variant
