// Functions of JSON text.

#include <re2/re2.h>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/dialect.h"
#include "engine/spark/function_table.h"
#include "engine/spark/functions/shared.h"
#include "engine/spark/values/json.h"
#include "engine/spark/values/time_pattern.h"

namespace tarn::spark {
namespace {

// A path of get_json_object.
class JsonPath {
 public:
  explicit JsonPath(Text text) {
    static const RE2 kKey(R"(\.([^.\[*\s][^.\[]*)|\['([^'*\s][^']*)'\])");
    static const RE2 kIndex(R"(\[(\d{1,9}|\*)\])");
    Text rest = text.substr(std::min<size_t>(1, text.size()));
    is_valid_ = text.starts_with('$');
    std::string first;
    std::string second;
    while (is_valid_ && !rest.empty()) {
      if (RE2::Consume(&rest, kKey, &first, &second)) {
        steps_.push_back({.key = first + second});
      } else if (!rest.starts_with("[*][*]") && RE2::Consume(&rest, kIndex, &first)) {
        steps_.push_back({.index = ParseInteger(first).value_or(kEvery)});
      } else {
        break;
      }
    }
    if (is_valid_ ? !rest.empty() : Trim(text).starts_with('$'))
      Fail(sqlstate::kUnsupported, "The Spark dialect does not support the JSON path '{}'",
           Excerpt(text));
  }

  std::optional<std::string> Find(const JsonNode* root) const {
    std::vector<std::string> found;
    if (!is_valid_ || root == nullptr || !Collect(*root, steps_, false, false, found))
      return std::nullopt;
    return found.size() == 1 ? std::move(found[0]) : Join(found, " ");
  }

 private:
  static constexpr int64_t kEvery = -1;
  struct Step {
    std::optional<std::string> key;
    int64_t index = 0;
  };

  // Adds the text of what `steps` lead to, and returns whether they lead to a value. Strings keep
  // their quotes if `is_quoted` is set, as they do within the results of a wildcard.
  static bool Collect(const JsonNode& node, std::span<const Step> steps, bool is_quoted,
                      bool in_wildcard, std::vector<std::string>& found) {
    if (steps.empty()) {
      std::string& text = found.emplace_back();
      node.kind == JsonNode::kString && !is_quoted ? void(text = node.text)
                                                   : AppendCopy(node, text, !in_wildcard);
      return true;
    }
    const Step& step = steps[0];
    const std::span<const Step> rest = steps.subspan(1);
    if (node.kind != (step.key ? JsonNode::kObject : JsonNode::kArray)) return false;
    int matches = 0;
    if (step.key || step.index != kEvery) {
      const bool quotes = is_quoted || (!step.key && !rest.empty() && rest[0].index == kEvery);
      int64_t index = 0;
      node.ForEach([&](const JsonNode& child) {
        if (matches == 0 && (step.key ? child.key == *step.key && child.kind != JsonNode::kNull
                                      : index++ == step.index))
          matches = Collect(child, rest, quotes, in_wildcard, found) ? 1 : 0;
      });
      return matches > 0;
    }
    std::vector<std::string> parts;
    node.ForEach([&](const JsonNode& child) {
      matches += Collect(child, rest, true, in_wildcard || !is_quoted, parts) ? 1 : 0;
    });
    // The outermost wildcard gives a single match without brackets.
    if (is_quoted || matches > 0)
      found.push_back(is_quoted || matches > 1 ? "[" + Join(parts, ",") + "]" : Join(parts, ","));
    return matches > 0;
  }

  bool is_valid_;
  std::vector<Step> steps_;
};

// Reads the options in a constant map. Refuses any option but `name`, whose value is returned.
std::optional<std::string> OnlyOption(Call& call, size_t position, Text name) {
  std::optional<std::string> value;
  if (call.size() <= position) return value;
  const Value options =
      call.Constant(position, LogicalType::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR));
  for (const Value& entry : dd::MapValue::GetChildren(options)) {
    const std::string key = dd::StructValue::GetChildren(entry)[0].ToString();
    if (!EqualsFolded(key, name))
      Fail(sqlstate::kUnsupported, "The Spark dialect's {} has the option '{}', but not '{}'",
           call.name, name, Excerpt(key));
    value = Lower(dd::StructValue::GetChildren(entry)[1].ToString());
  }
  return value;
}

// Converts JSON to a type as from_json does. A value of the wrong type makes its field null, or the
// whole array or map that holds it.
class JsonConverter {
 public:
  explicit JsonConverter(Zone zone) : zone_(zone) {}

  static bool Supports(const LogicalType& type) {
    if (IsStruct(type) && FindExactField(type, "_corrupt_record")) return false;
    return !IsInterval(type) && !IsVoid(type) && type.id() != LogicalTypeId::BLOB &&
           (!IsMap(type) || IsString(PartsOf(type)[0])) &&
           std::ranges::all_of(PartsOf(type), Supports);
  }

  // Returns whether all of the value converted.
  bool ConvertRoot(const JsonNode* root, const Slot& out) {
    is_whole_ = true;
    const LogicalType& type = out.type();
    if (root != nullptr && root->kind == JsonNode::kObject && IsArray(type) &&
        IsStruct(ElementOf(type))) {
      out.StartList();
      Convert(*root, out.Append());
    } else if (root == nullptr || root->kind == JsonNode::kNull || !Convert(*root, out)) {
      is_whole_ = false;
      if (IsStruct(type)) out.StartStruct();
    }
    return is_whole_;
  }

 private:
  bool Convert(const JsonNode& node, const Slot& out) {
    const LogicalType& type = out.type();
    if (node.kind == JsonNode::kNull) return true;
    bool fits = !type.IsNested()
                    ? ConvertScalar(node, out)
                    : node.kind == (IsArray(type) ? JsonNode::kArray : JsonNode::kObject);
    if (fits && IsStruct(type)) {
      out.StartStruct();
      node.ForEach([&](const JsonNode& member) {
        if (const auto position = FindExactField(type, member.key))
          Convert(member, out.Field(*position));
      });
    } else if (fits && IsArray(type)) {
      out.StartList();
      node.ForEach([&](const JsonNode& element) { fits &= Convert(element, out.Append()); });
    } else if (fits && IsMap(type)) {
      MapBuilder map(out);
      node.ForEach([&](const JsonNode& member) { fits &= Convert(member, map.Add(member.key)); });
    }
    if (!fits) out.SetNull();
    is_whole_ &= fits;
    return fits;
  }

  static bool ConvertNumber(const JsonNode& node, const Slot& out) {
    const LogicalType& type = out.type();
    const bool is_number = node.kind == JsonNode::kInteger || node.kind == JsonNode::kFraction;
    std::optional<Int128> integer;
    if (IsFloating(type)) {
      static const std::set<Text> kWords = {"NaN",      "+INF",      "-INF",
                                            "Infinity", "+Infinity", "-Infinity"};
      if (!is_number && !kWords.contains(node.text)) return false;
      const Text text = node.text == "-0" ? "0" : node.text;
      out.SetReal(type.id() == LogicalTypeId::FLOAT ? ReadReal<float>(text).value()
                                                    : ReadReal<double>(text).value());
      return true;
    }
    if (IsDecimal(type) && (is_number || node.kind == JsonNode::kString)) {
      if (const auto number = ReadDecimal(dd::StringUtil::Replace(std::string(node.text), ",", "")))
        integer = number->To(PrecisionOf(type), ScaleOf(type));
    } else if (node.kind == JsonNode::kInteger) {
      integer = ParseInteger(node.text);
      // Jackson takes a byte to be signed or unsigned.
      if (type.id() == LogicalTypeId::TINYINT && integer > INT8_MAX && integer <= UINT8_MAX)
        *integer -= 256;
      if (integer && !Fits(*integer, type)) return false;
    }
    if (integer) out.SetInteger(*integer);
    return integer.has_value();
  }

  bool ConvertTime(const JsonNode& node, const Slot& out) const {
    const LogicalTypeId type = out.type().id();
    std::optional<Int128> time;
    if (node.kind == JsonNode::kInteger && type == LogicalTypeId::TIMESTAMP_TZ) {
      if (const auto seconds = ParseInteger(node.text))
        time = CheckedMicros(Int128{*seconds} * kSecond);
    } else if (node.kind == JsonNode::kString && type == LogicalTypeId::DATE) {
      time = ReadDate(node.text);
    } else if (const auto written = node.kind == JsonNode::kString ? ReadTimestamp(node.text, zone_)
                                                                   : std::nullopt) {
      if (type == LogicalTypeId::TIMESTAMP_TZ)
        time = written->zone.value_or(zone_).ToInstant(written->local);
      if (type == LogicalTypeId::TIMESTAMP && !written->zone) time = written->local;
    }
    // Spark goes on to try the forms of its old versions.
    if (!time && node.kind == JsonNode::kString &&
        ((type == LogicalTypeId::DATE && ParseInteger(node.text)) ||
         node.text.find("GMT") != Text::npos))
      Fail(sqlstate::kUnsupported, "The Spark dialect's from_json does not read '{}' as a {}",
           Excerpt(node.text), TypeName(out.type()));
    if (time) out.SetInteger(*time);
    return time.has_value();
  }

  bool ConvertScalar(const JsonNode& node, const Slot& out) const {
    if (IsNumber(out.type())) return ConvertNumber(node, out);
    if (IsString(out.type())) {
      std::string copy;
      if (node.kind != JsonNode::kString) AppendCopy(node, copy);
      out.SetText(node.kind == JsonNode::kString ? node.text : copy);
      return true;
    }
    if (out.type().id() != LogicalTypeId::BOOLEAN) return ConvertTime(node, out);
    out.Set(node.text == "true");
    return node.kind == JsonNode::kBoolean;
  }

  Zone zone_;
  bool is_whole_ = true;
};

BoundExpr BindFromJson(Call& call) {
  const LogicalType type = ParseType(call.context, call.ConstantText(1));
  const std::string mode = OnlyOption(call, 2, "mode").value_or("permissive");
  if (!type.IsNested() || !JsonConverter::Supports(type) ||
      !IsAmong(mode, {"permissive", "failfast"}))
    Fail(sqlstate::kUnsupported, "The Spark dialect's from_json does not read {} in the mode {}",
         TypeName(type), Excerpt(mode));
  call.Require(IsString(call.type(0)) || IsVoid(call.type(0)));
  return call.Apply(
      [reader = JsonReader(JsonReader::kSchemas), converter = JsonConverter(call.zone()),
       fails_fast = mode == "failfast"](Text text, Slot out) mutable {
        if (text.find_first_not_of(" \t\r\n") == Text::npos) return;
        if (!converter.ConvertRoot(reader.Read(text), out) && fails_fast)
          Fail(sqlstate::kBadJson, "'{}' is not JSON of the type {}", Excerpt(text),
               TypeName(out.type()));
      },
      type);
}

// Prints values as to_json does.
class JsonPrinter {
 public:
  JsonPrinter(ClientContext& context, bool keeps_nulls)
      : converter_(context, Converter::kFail),
        zone_(Zone::OfSession(context)),
        keeps_nulls_(keeps_nulls) {}

  static bool Supports(const LogicalType& type) {
    return !IsInterval(type) && std::ranges::all_of(PartsOf(type), Supports) &&
           (!IsMap(type) || IsString(PartsOf(type)[0]) || IsInteger(PartsOf(type)[0]) ||
            IsVoid(PartsOf(type)[0]));
  }

  void Append(const Cell& value, std::string& out) const {
    const LogicalType& type = value.type();
    if (value.is_null() || !type.IsNested()) return AppendScalar(value, out);
    out += IsArray(type) ? '[' : '{';
    const size_t start = out.size();
    const auto add = [&](std::optional<Text> key, const Cell& part) {
      if (out.size() > start) out += ',';
      if (key) AppendQuoted(*key, out);
      if (key) out += ':';
      Append(part, out);
    };
    for (size_t i = 0; IsStruct(type) && i < value.field_count(); ++i) {
      if (keeps_nulls_ || !value.field(i).is_null()) add(FieldName(type, i), value.field(i));
    }
    for (int64_t i = 0; !IsStruct(type) && i < value.size(); ++i)
      IsMap(type) ? add(converter_.ToText(value[i].field(0)), value[i].field(1))
                  : add(std::nullopt, value[i]);
    out += IsArray(type) ? ']' : '}';
  }

 private:
  // Java prints a decimal below 0.000001 with an exponent.
  static std::string PrintDecimal(const Cell& value) {
    std::string digits = FormatDecimal(value.integer(), 0);
    const size_t first = digits.starts_with('-') ? 1 : 0;
    const int64_t exponent =
        static_cast<int64_t>(digits.size() - first) - 1 - ScaleOf(value.type());
    if (exponent >= -6) return FormatDecimal(value.integer(), ScaleOf(value.type()));
    if (digits.size() > first + 1) digits.insert(first + 1, ".");
    return Format("{}E{}", digits, exponent);
  }

  void AppendScalar(const Cell& value, std::string& out) const {
    static const TimePattern kInstant("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", TimePattern::kPrint);
    static const TimePattern kLocal("yyyy-MM-dd'T'HH:mm:ss.SSS", TimePattern::kPrint);
    const LogicalType& type = value.type();
    if (value.is_null() || IsInteger(type) || type.id() == LogicalTypeId::BOOLEAN ||
        duck::IsVariant(type)) {
      out += converter_.ToText(value);
    } else if (IsDecimal(type)) {
      out += PrintDecimal(value);
    } else if (IsFloating(type)) {
      type.id() == LogicalTypeId::FLOAT ? AppendJsonReal(value.Get<float>(), out)
                                        : AppendJsonReal(value.real(), out);
    } else if (IsTimestamp(type)) {
      const auto time = value.Get<int64_t>();
      AppendQuoted(type.id() == LogicalTypeId::TIMESTAMP ? kLocal.Print(time, zone_.AtOffset(0))
                                                         : kInstant.Print(time, zone_),
                   out);
    } else {
      AppendQuoted(IsBinary(type) ? ToBase64(value.text()) : converter_.ToText(value), out);
    }
  }

  Converter converter_;
  Zone zone_;
  bool keeps_nulls_;
};

BoundExpr BindToJson(Call& call) {
  const std::string drops_nulls = OnlyOption(call, 1, "ignoreNullFields").value_or("true");
  call.Require((call.type(0).IsNested() || duck::IsVariant(call.type(0))) &&
               JsonPrinter::Supports(call.type(0)) && IsAmong(drops_nulls, {"true", "false"}));
  return call.Apply([printer = JsonPrinter(call.context, drops_nulls == "false")](Cell value) {
    std::string json;
    printer.Append(value, json);
    return json;
  });
}

void RequireStrings(const Call& call) {
  for (size_t i = 0; i < call.size(); ++i)
    call.Require(IsString(call.type(i)) || IsVoid(call.type(i)));
}

}  // namespace

void AddJson(const Topic& topic) {
  const JsonReader reader(JsonReader::kPaths);
  topic.Add("from_json", {2, 3}, BindFromJson);
  topic.Add("to_json", {1, 2}, BindToJson);
  topic.Add("get_json_object", {2}, [reader](Call& call) {
    RequireStrings(call);
    LastCompiled<JsonPath> paths(call, 1, [](Text path) { return JsonPath(path); });
    return call.Apply([reader = reader, paths](Text json, Text path) mutable {
      return paths(path).Find(reader.Read(json));
    });
  });
  topic.Add("json_array_length", {1}, [reader](Call& call) {
    RequireStrings(call);
    return call.Apply([reader = reader](Text json) mutable -> std::optional<int32_t> {
      const JsonNode* root = reader.Read(json);
      if (root == nullptr || root->kind != JsonNode::kArray) return std::nullopt;
      int32_t count = 0;
      root->ForEach([&](const JsonNode&) { ++count; });
      return count;
    });
  });
  topic.Add("json_object_keys", {1}, [reader](Call& call) {
    RequireStrings(call);
    return call.Apply(
        [reader = reader](Text json, Slot out) mutable {
          const JsonNode* root = reader.Read(json);
          if (root == nullptr || root->kind != JsonNode::kObject) return;
          out.StartList();
          root->ForEach([&](const JsonNode& member) { out.Append().SetText(member.key); });
        },
        LogicalType::LIST(LogicalType::VARCHAR));
  });
}

}  // namespace tarn::spark
