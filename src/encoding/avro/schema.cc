#include "encoding/avro/schema.h"

#include <map>

#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"

namespace tarn::avro {
namespace {

class SchemaParser {
 public:
  AvroSchemaPtr Parse(const Json& json, const std::string& ns) {
    if (json.is_string()) return Named(json.get<std::string>(), ns);
    AvroSchema schema;
    if (json.is_array()) {
      schema.kind = AvroKind::kUnion;
      for (const Json& branch : json) Add(schema, {.schema = Parse(branch, ns)});
      return std::make_shared<AvroSchema>(std::move(schema));
    }
    const Json& type = Member(json, "type");
    if (type == "record" || type == "error" || type == "fixed" || type == "enum")
      return Define(json, ns);
    if (type == "array" || type == "map") {
      const bool is_array = type == "array";
      schema.kind = is_array ? AvroKind::kArray : AvroKind::kMap;
      schema.key_id = GetOptional<int>(json, "key-id").value_or(-1);
      Add(schema,
          {.schema = Parse(Member(json, is_array ? "items" : "values"), ns),
           .field_id = GetOptional<int>(json, is_array ? "element-id" : "value-id").value_or(-1)});
    } else {
      schema = *Parse(type, ns);
    }
    Annotate(json, schema);
    return std::make_shared<AvroSchema>(std::move(schema));
  }

  // A type nested in a record may point back to the record without owning it, and may be used by
  // name outside the record. The root therefore owns every named type.
  AvroSchemaPtr ParseWhole(const Json& json) {
    owned_.push_back(Parse(json, ""));
    const auto all = std::make_shared<std::vector<AvroSchemaPtr>>(std::move(owned_));
    return {all, all->back().get()};
  }

 private:
  static void Annotate(const Json& json, AvroSchema& schema) {
    for (const auto& [key, value] : json.items()) {
      if (key.starts_with("connect.")) schema.attributes[key] = value.dump();
    }
    const auto logical_type = GetOptional<std::string>(json, "logicalType");
    if (!logical_type) return;
    schema.logical_type = *logical_type;
    schema.precision = GetOptional<int>(json, "precision").value_or(0);
    schema.scale = GetOptional<int>(json, "scale").value_or(0);
    const Json* utc = FindMember(json, "adjust-to-utc");
    if (utc != nullptr) schema.adjusts_to_utc = *utc == true || *utc == "true";
  }

  static void Add(AvroSchema& parent, Child child) {
    parent.nodes += child.schema->nodes;
    if (parent.nodes > limits::kAvroSchemaNodes) {
      Fail(sqlstate::kLimit, "its schema has more than {} parts", limits::kAvroSchemaNodes);
    }
    parent.children.push_back(std::move(child));
  }

  static std::string FullName(const std::string& name, const std::string& ns) {
    return ns.empty() || name.find('.') != std::string::npos ? name : ns + "." + name;
  }

  AvroSchemaPtr Named(const std::string& name, const std::string& ns) const {
    static const std::map<std::string, AvroKind> kPrimitives = {
        {"null", AvroKind::kNull},   {"boolean", AvroKind::kBoolean}, {"int", AvroKind::kInt},
        {"long", AvroKind::kLong},   {"float", AvroKind::kFloat},     {"double", AvroKind::kDouble},
        {"bytes", AvroKind::kBytes}, {"string", AvroKind::kString}};
    if (const auto primitive = kPrimitives.find(name); primitive != kPrimitives.end()) {
      return std::make_shared<AvroSchema>(AvroSchema{primitive->second});
    }
    for (const std::string& full_name : {FullName(name, ns), name}) {
      if (const auto found = defined_.find(full_name); found != defined_.end()) {
        return found->second;
      }
    }
    Fail(sqlstate::kCorrupt, "its schema uses the unknown type '{}'", Excerpt(name));
  }

  // Parses a named type: a record, an enum or a fixed.
  AvroSchemaPtr Define(const Json& json, const std::string& outer_ns) {
    const std::string name =
        FullName(Get<std::string>(json, "name"),
                 GetOptional<std::string>(json, "namespace").value_or(outer_ns));
    const size_t dot = name.rfind('.');
    const std::string ns = dot == std::string::npos ? "" : name.substr(0, dot);
    const auto defined = std::make_shared<AvroSchema>();
    AvroSchema& schema = *defined;
    defined_[name] = std::make_shared<AvroSchema>(
        AvroSchema{.kind = AvroKind::kEnclosing, .enclosing = &schema});
    if (json["type"] == "enum") {
      schema.kind = AvroKind::kEnum;
      for (const Json& symbol : ArrayMember(json, "symbols"))
        schema.symbols.push_back(As<std::string>(symbol, "a symbol"));
    } else if (json["type"] == "fixed") {
      schema.kind = AvroKind::kFixed;
      schema.fixed_bytes = Get<int>(json, "size");
      Annotate(json, schema);
    } else {
      schema.kind = AvroKind::kRecord;
      for (const Json& field : ArrayMember(json, "fields")) {
        Add(schema, {.schema = Parse(Member(field, "type"), ns),
                     .name = Get<std::string>(field, "name"),
                     .field_id = GetOptional<int>(field, "field-id").value_or(-1)});
      }
    }
    owned_.push_back(defined);
    return defined_[name] = defined;
  }

  std::map<std::string, AvroSchemaPtr> defined_;
  std::vector<AvroSchemaPtr> owned_;
};

}  // namespace

AvroSchemaPtr ParseSchema(std::string_view json) {
  return SchemaParser().ParseWhole(ParseJson(json));
}

AvroSchemaPtr ParseSchemas(std::span<const std::string> jsons) {
  SchemaParser parser;
  for (const std::string& json : jsons.first(jsons.size() - 1)) parser.Parse(ParseJson(json), "");
  return parser.ParseWhole(ParseJson(jsons.back()));
}

}  // namespace tarn::avro
