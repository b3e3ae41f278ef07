#include "sql/parser/options.h"

#include "base/error.h"
#include "base/text.h"
#include "catalog/replica_record.h"
#include "engine/duck/query/query.h"

namespace tarn::sql {
namespace {

std::map<std::string, Value> StructFields(const Value& values) {
  std::map<std::string, Value> fields;
  if (values.IsNull()) return fields;
  const auto& children = dd::StructValue::GetChildren(values);
  for (size_t i = 0; i < children.size(); ++i) {
    fields[dd::StructType::GetChildName(values.type(), i).GetIdentifierName()] = children[i];
  }
  return fields;
}

[[noreturn]] void FailValueType(const std::string& key, const char* wanted, const Value& value) {
  Fail(sqlstate::kBadParameter, "The option '{}' takes {}, not {}", key, wanted,
       Excerpt(value.ToSQLString()));
}

// Says how a reserved property is set. Returns null if `key` is not reserved.
const char* ReservedKeyAdvice(const std::string& key, bool of_table) {
  const std::string name = Lower(key);
  if (name == "comment") return "Use the COMMENT clause, or COMMENT ON.";
  if (name == "location")
    return of_table ? "Use the LOCATION clause." : "Use the LOCATION clause, or SET LOCATION.";
  if (name == "owner") return "It is set at creation.";
  if (name.starts_with(of_table ? "tarn." : catalog::kReplicaKey)) return "Tarn sets it.";
  if (!of_table) return name == "exists" ? "The catalog sets it." : nullptr;
  if (name == "provider") return "Use the USING clause.";
  return name == "external" ? "It follows from the LOCATION clause." : nullptr;
}

std::string ParsePropertyKey(const Syntax& key, bool of_table) {
  std::string text = Join(key.Words(), ".");
  if (const char* advice = ReservedKeyAdvice(text, of_table))
    key.Fail(sqlstate::kUnsupported, "The property '{}' is reserved. {}", text, advice);
  return text;
}

}  // namespace

void AddOptionSyntax(Grammar& grammar) {
  grammar.Add("TarnKey <- StringLiteral / (ReservedIdentifier ('.' ReservedIdentifier)*)");
  grammar.Add("TarnOption <- TarnKey '=' TarnExpression");
  grammar.Add("TarnOptions <- 'WITH' Parens(List(TarnOption))");
  grammar.Add("TarnPropertyValue <- StringLiteral / NumberLiteral / ReservedIdentifier");
  grammar.Add("TarnProperty <- TarnKey '='? TarnPropertyValue");
  grammar.Add("TarnProperties <- Parens(List(TarnProperty))");
  grammar.Add("TarnUnset <- TarnIfExists? Parens(List(TarnKey))");
}

ParsedExpr ParseOptions(const Syntax& options, std::string_view left_out) {
  dd::vector<dd::FunctionArgument> fields;
  std::set<std::string> keys;
  for (const Syntax& option : options.All("TarnOption")) {
    const std::string key = Lower(Join(option.Get("TarnKey").Words(), "."));
    if (key.empty() || !keys.insert(key).second) {
      Fail(sqlstate::kSyntax, "The option '{}' is empty or given twice", key);
    }
    if (key != left_out) fields.emplace_back(Identifier(key), option.Expression());
  }
  if (fields.empty()) return duck::Constant(Value());
  return dd::make_uniq<dd::FunctionExpression>("struct_pack", std::move(fields));
}

bool IsReserved(const std::string& key, bool of_table) {
  return ReservedKeyAdvice(key, of_table) != nullptr;
}

table::Properties ParseProperties(const Syntax& properties, bool of_table) {
  for (const Syntax& property : properties.All("TarnProperty"))
    ParsePropertyKey(property.Get("TarnKey"), of_table);
  return ParsePairs(properties);
}

table::Properties ParsePairs(const Syntax& list) {
  table::Properties parsed;
  for (const Syntax& property : list.All("TarnProperty")) {
    const std::string key = Join(property.Get("TarnKey").Words(), ".");
    if (!parsed.emplace(key, property.Get("TarnPropertyValue").Word()).second) {
      property.Fail(sqlstate::kSyntax, "The property '{}' is given twice", key);
    }
  }
  return parsed;
}

PropertyEdit::PropertyEdit(const Syntax& command, bool of_table) {
  if (const auto set = command.Find("TarnProperties")) {
    for (const auto& [key, value] : ParseProperties(*set, of_table)) changes_[key] = value;
    return;
  }
  const Syntax unset = command.Get("TarnUnset");
  if_exists_ = unset.Has("TarnIfExists");
  for (const Syntax& key : unset.All("TarnKey")) changes_[ParsePropertyKey(key, of_table)];
}

table::PropertyChanges PropertyEdit::Of(const table::Properties& current,
                                        const std::string& owner) const {
  table::PropertyChanges changes;
  for (const auto& [key, value] : changes_) {
    if (value || current.contains(key)) {
      changes[key] = value;
    } else if (!if_exists_) {
      std::vector<std::string> known;
      for (const auto& property : current) known.push_back(property.first);
      Fail(sqlstate::kNoObject, "{} has no property '{}'.{}", owner, key, Suggest(known, key));
    }
  }
  return changes;
}

EvaluatedOptions::EvaluatedOptions(const Value& values, const std::vector<std::string>& known,
                                   std::string_view owner)
    : values_(StructFields(values)) {
  for (const auto& [key, value] : values_) texts_[key] = value.ToString();
  CheckOptionKeys(texts_, known, owner);
}

std::optional<std::string> EvaluatedOptions::Text(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  const Value& value = found->second;
  if (value.IsNull() || value.type().id() != LogicalTypeId::VARCHAR)
    FailValueType(key, "text", value);
  return dd::StringValue::Get(value);
}

std::optional<std::vector<std::string>> EvaluatedOptions::Names(const std::string& key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  const Value& value = found->second;
  std::vector<std::string> names;
  if (value.IsNull()) FailValueType(key, "a list of names", value);
  if (value.type().id() == LogicalTypeId::LIST) {
    for (const Value& name : dd::ListValue::GetChildren(value)) names.push_back(name.ToString());
  } else {
    for (const std::string& name : Split(Text(key).value(), ',')) names.emplace_back(Trim(name));
  }
  return names;
}

table::Properties EvaluatedOptions::Texts(const Value& values) {
  table::Properties texts;
  for (const auto& [key, value] : StructFields(values)) {
    if (value.IsNull() || value.type().IsNested())
      FailValueType(key, "text, a number, true or false", value);
    texts[key] = value.ToString();
  }
  return texts;
}

std::map<std::string, std::string> EvaluatedOptions::Map(const Value& values,
                                                         const std::string& key) {
  const std::map<std::string, Value> fields = StructFields(values);
  std::map<std::string, std::string> map;
  if (!fields.contains(key)) return map;
  const Value& value = fields.at(key);
  if (value.IsNull() || value.type().id() != LogicalTypeId::MAP) {
    FailValueType(key, "a MAP {'old': 'new'}", value);
  }
  for (const Value& entry : dd::MapValue::GetChildren(value)) {
    const auto& pair = dd::StructValue::GetChildren(entry);
    map[pair[0].ToString()] = pair[1].ToString();
  }
  return map;
}

}  // namespace tarn::sql
