#include "sql/options.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace tarn::sql {
namespace {

std::map<std::string, Value> Unpack(const Value& values) {
  std::map<std::string, Value> unpacked;
  if (values.IsNull()) return unpacked;
  const auto& children = dd::StructValue::GetChildren(values);
  for (size_t i = 0; i < children.size(); ++i) {
    unpacked[dd::StructType::GetChildName(values.type(), i).GetIdentifierName()] = children[i];
  }
  return unpacked;
}

[[noreturn]] void FailOption(const std::string& key, const char* wanted, const Value& value) {
  Fail(sqlstate::kBadParameter, "The option '{}' takes {}, not {}", key, wanted,
       Excerpt(value.ToSQLString()));
}

void RefuseReserved(const std::string& key, bool of_table) {
  const std::string name = Lower(key);
  const char* advice = nullptr;
  if (name == "comment") advice = "Use the COMMENT clause.";
  if (name == "location") advice = "It follows from the LOCATION clause.";
  if (name == "owner") advice = "It is set at creation.";
  if (of_table && name == "provider") advice = "Use the USING clause.";
  if (of_table && name == "external") advice = "It follows from the LOCATION clause.";
  if (of_table && name.starts_with("tarn.")) advice = "Tarn sets it.";
  if (!of_table && name == "exists") advice = "The catalog sets it.";
  if (advice != nullptr)
    Fail(sqlstate::kUnsupported, "The property '{}' is reserved. {}", key, advice);
}

}  // namespace

void AddOptionSyntax(Grammar& grammar) {
  grammar.Add("TarnKey <- StringLiteral / (ReservedIdentifier ('.' ReservedIdentifier)*)",
              "TarnOption <- TarnKey '=' TarnExpression",
              "TarnOptions <- 'WITH' Parens(List(TarnOption))",
              "TarnPropertyValue <- StringLiteral / NumberLiteral / ReservedIdentifier",
              "TarnProperty <- TarnKey '='? TarnPropertyValue",
              "TarnProperties <- Parens(List(TarnProperty))");
}

ParsedExpr ParseOptions(const Syntax& options) {
  dd::vector<dd::FunctionArgument> fields;
  std::set<std::string> keys;
  for (const Syntax& option : options.All("TarnOption")) {
    const std::string key = Lower(Join(option.Get("TarnKey").Words(), "."));
    if (key.empty() || !keys.insert(key).second) {
      Fail(sqlstate::kSyntax, "The option '{}' is empty or given twice", key);
    }
    fields.emplace_back(Identifier(key), option.Expression());
  }
  return dd::make_uniq<dd::FunctionExpression>("struct_pack", std::move(fields));
}

std::string ParsePropertyKey(const Syntax& key, bool of_table) {
  std::string text = Join(key.Words(), ".");
  RefuseReserved(text, of_table);
  return text;
}

table::Properties ParseProperties(const Syntax& properties, bool of_table) {
  table::Properties parsed;
  for (const Syntax& property : properties.All("TarnProperty")) {
    const std::string key = ParsePropertyKey(property.Get("TarnKey"), of_table);
    if (!parsed.emplace(key, property.Get("TarnPropertyValue").Word()).second) {
      Fail(sqlstate::kSyntax, "The property '{}' is given twice", key);
    }
  }
  return parsed;
}

Options::Options(const Value& values, std::vector<std::string> known, std::string_view owner)
    : values_(Unpack(values)) {
  for (const auto& [key, value] : values_) {
    if (std::ranges::count(known, key) > 0) continue;
    Fail(sqlstate::kBadParameter, "'{}' is not an option of {}. {}", key, owner,
         known.empty() ? "It has none." : Format("Its options are: {}.", Join(known, ", ")));
  }
}

std::optional<std::string> Options::Text(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  const Value& value = found->second;
  if (value.IsNull() || value.type().id() != LogicalTypeId::VARCHAR) FailOption(key, "text", value);
  return dd::StringValue::Get(value);
}

bool Options::Flag(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return false;
  const std::optional<bool> flag = ParseBoolean(found->second.ToString());
  if (!flag) FailOption(key, "true or false", found->second);
  return *flag;
}

std::optional<std::vector<std::string>> Options::Names(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  const Value& value = found->second;
  std::vector<std::string> names;
  if (value.IsNull()) FailOption(key, "a list of names", value);
  if (value.type().id() == LogicalTypeId::LIST) {
    for (const Value& name : dd::ListValue::GetChildren(value)) names.push_back(name.ToString());
  } else {
    for (const std::string& name : Split(Text(key).value(), ',')) names.emplace_back(Trim(name));
  }
  return names;
}

std::map<std::string, std::string> Options::Map(const Value& values, const std::string& key) {
  const std::map<std::string, Value> unpacked = Unpack(values);
  std::map<std::string, std::string> map;
  if (!unpacked.contains(key)) return map;
  const Value& value = unpacked.at(key);
  if (value.IsNull() || value.type().id() != LogicalTypeId::MAP) {
    FailOption(key, "a MAP {'old': 'new'}", value);
  }
  for (const Value& entry : dd::MapValue::GetChildren(value)) {
    const auto& pair = dd::StructValue::GetChildren(entry);
    map[pair[0].ToString()] = pair[1].ToString();
  }
  return map;
}

}  // namespace tarn::sql
