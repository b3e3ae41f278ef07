#include "encoding/avro/schema.h"

#include <map>

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"

namespace tarn::avro {
namespace {

class SchemaParser {
 public:
  SchemaPtr Parse(const Json& json, const std::string& ns) {
    if (json.is_string()) return Named(json.get<std::string>(), ns);
    Schema schema;
    if (json.is_array()) {
      schema.kind = Kind::kUnion;
      for (const Json& branch : json) Add(schema, {Parse(branch, ns)});
      return std::make_shared<Schema>(std::move(schema));
    }
    const Json& type = Member(json, "type");
    if (type == "record" || type == "error" || type == "fixed" || type == "enum")
      return Define(json, ns);
    if (type == "array" || type == "map") {
      const bool is_array = type == "array";
      schema.kind = is_array ? Kind::kArray : Kind::kMap;
      schema.key_id = GetOptional<int>(json, "key-id").value_or(-1);
      Add(schema, {Parse(Member(json, is_array ? "items" : "values"), ns), "",
                   GetOptional<int>(json, is_array ? "element-id" : "value-id").value_or(-1)});
    } else {
      schema = *Parse(type, ns);
    }
    Annotate(json, schema);
    return std::make_shared<Schema>(std::move(schema));
  }

  // A record's parts may point to it, and be used where it is not. So the whole keeps them all.
  SchemaPtr ParseWhole(const Json& json) {
    records_.push_back(Parse(json, ""));
    const auto all = std::make_shared<std::vector<SchemaPtr>>(std::move(records_));
    return {all, all->back().get()};
  }

 private:
  static void Annotate(const Json& json, Schema& schema) {
    const auto logical_type = GetOptional<std::string>(json, "logicalType");
    if (!logical_type) return;
    schema.logical_type = *logical_type;
    schema.precision = GetOptional<int>(json, "precision").value_or(0);
    schema.scale = GetOptional<int>(json, "scale").value_or(0);
    const Json* utc = FindMember(json, "adjust-to-utc");
    if (utc != nullptr) schema.adjusts_to_utc = *utc == true || *utc == "true";
  }

  static void Add(Schema& parent, Child child) {
    parent.nodes += child.schema->nodes;
    if (parent.nodes > limits::kAvroSchemaNodes) {
      Fail(sqlstate::kLimit, "its schema has more than {} parts", limits::kAvroSchemaNodes);
    }
    parent.children.push_back(std::move(child));
  }

  static std::string FullName(const std::string& name, const std::string& ns) {
    return ns.empty() || name.find('.') != std::string::npos ? name : ns + "." + name;
  }

  SchemaPtr Named(const std::string& name, const std::string& ns) const {
    static const std::map<std::string, Kind> kPrimitives = {
        {"null", Kind::kNull},   {"boolean", Kind::kBoolean}, {"int", Kind::kInt},
        {"long", Kind::kLong},   {"float", Kind::kFloat},     {"double", Kind::kDouble},
        {"bytes", Kind::kBytes}, {"string", Kind::kString}};
    if (const auto primitive = kPrimitives.find(name); primitive != kPrimitives.end()) {
      return std::make_shared<Schema>(Schema{primitive->second});
    }
    for (const std::string& full_name : {FullName(name, ns), name}) {
      if (const auto found = defined_.find(full_name); found != defined_.end()) {
        return found->second;
      }
    }
    Fail(sqlstate::kCorrupt, "its schema uses the unknown type '{}'", Excerpt(name));
  }

  SchemaPtr Define(const Json& json, const std::string& outer_space) {
    const std::string name =
        FullName(Get<std::string>(json, "name"),
                 GetOptional<std::string>(json, "namespace").value_or(outer_space));
    const size_t dot = name.rfind('.');
    const std::string ns = dot == std::string::npos ? "" : name.substr(0, dot);
    const auto defined = std::make_shared<Schema>();
    Schema& schema = *defined;
    defined_[name] =
        std::make_shared<Schema>(Schema{.kind = Kind::kEnclosing, .enclosing = &schema});
    if (json["type"] == "enum") {
      schema.kind = Kind::kEnum;
      for (const Json& symbol : ArrayMember(json, "symbols"))
        schema.symbols.push_back(As<std::string>(symbol, "a symbol"));
    } else if (json["type"] == "fixed") {
      schema.kind = Kind::kFixed;
      schema.fixed_bytes = Get<int>(json, "size");
      Annotate(json, schema);
    } else {
      schema.kind = Kind::kRecord;
      for (const Json& field : ArrayMember(json, "fields")) {
        Add(schema, {Parse(Member(field, "type"), ns), Get<std::string>(field, "name"),
                     GetOptional<int>(field, "field-id").value_or(-1)});
      }
    }
    records_.push_back(defined);
    return defined_[name] = defined;
  }

  std::map<std::string, SchemaPtr> defined_;
  std::vector<SchemaPtr> records_;
};

}  // namespace

SchemaPtr ParseSchema(std::string_view json) { return SchemaParser().ParseWhole(ParseJson(json)); }

}  // namespace tarn::avro
