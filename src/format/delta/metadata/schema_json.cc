#include "format/delta/metadata/schema_json.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "format/delta/metadata/defaults.h"

namespace tarn::delta {
namespace {

using table::Field;
using table::Type;
using table::TypeId;

// List elements, map keys and map values are matched by position, so any id will do for them.
constexpr int kFirstPartId = 1 << 30;

struct PlainType {
  std::string_view name;
  TypeId id;
  int width = 0;
};

constexpr PlainType kPlainTypes[] = {
    {"void", TypeId::kUnknown},
    {"boolean", TypeId::kBoolean},
    {"byte", TypeId::kInt, 8},
    {"short", TypeId::kInt, 16},
    {"integer", TypeId::kInt},
    {"long", TypeId::kLong},
    {"float", TypeId::kFloat},
    {"double", TypeId::kDouble},
    {"date", TypeId::kDate},
    {"string", TypeId::kString},
    {"timestamp", TypeId::kTimestampTz},
    {"timestamp_ntz", TypeId::kTimestamp},
    {"binary", TypeId::kBinary},
    {"variant", TypeId::kVariant},
};

Type PrimitiveFromText(const std::string& text, const std::string& column) {
  const auto* plain = std::ranges::find(kPlainTypes, text, &PlainType::name);
  if (plain != std::end(kPlainTypes)) return {plain->id, plain->width};
  if (text == "decimal") return {TypeId::kDecimal, 10, 0};
  if (const auto decimal = table::ParseDecimalType(text)) return *decimal;
  Fail(sqlstate::kUnsupported, "column '{}' has the type {}, which is not supported", column,
       Excerpt(text));
}

// Parses the types of a schema. Each struct field gets a provisional id, which is its 1-based index
// in `annotations`, negated. SchemaFromJson then assigns the real ids.
class SchemaReader {
 public:
  explicit SchemaReader(bool is_mapped) : is_mapped_(is_mapped) {}

  // `id` identifies the field whose type is being read.
  Type ReadType(const Json& json, const std::string& column, int id) {
    if (json.is_string()) return PrimitiveFromText(json.get<std::string>(), column);
    const auto part = [&](const char* name, const char* key, bool required) {
      const int part_id = next_part_id_++;
      return Field{.id = part_id,
                   .name = name,
                   .type = ReadType(Member(json, key), column, part_id),
                   .required = required,
                   .stored_id = table::kNoStoredId};
    };
    const auto kind = Get<std::string>(json, "type");
    if (kind == "udt") {
      (user_types[id] = json).erase("sqlType");
      const bool was_inside = std::exchange(is_in_user_type_, true);
      Type type = ReadType(Member(json, "sqlType"), column, id);
      is_in_user_type_ = was_inside;
      return type;
    }
    if (kind == "array") {
      return {.id = TypeId::kList,
              .children = {part("element", "elementType", !Get<bool>(json, "containsNull"))}};
    }
    if (kind == "map") {
      return {.id = TypeId::kMap,
              .children = {part("key", "keyType", true),
                           part("value", "valueType", !Get<bool>(json, "valueContainsNull"))}};
    }
    if (kind != "struct") return PrimitiveFromText(kind, column);
    Type type{TypeId::kStruct};
    for (const Json& field : ArrayMember(json, "fields")) type.children.push_back(ReadField(field));
    if (type.children.empty()) Fail(sqlstate::kUnsupported, "'{}' has no fields", column);
    return type;
  }

  std::vector<Json> annotations;
  Annotations user_types;

 private:
  Field ReadField(const Json& json) {
    const Json* given = FindMember(json, "metadata");
    const Json metadata = given != nullptr ? *given : Json::object();
    annotations.push_back(metadata);
    Field field{-static_cast<int>(annotations.size()), Get<std::string>(json, "name")};
    field.type = ReadType(Member(json, "type"), field.name, field.id);
    field.required = !Get<bool>(json, "nullable");
    field.comment = GetOptional<std::string>(metadata, "comment").value_or("");
    if (const auto text = GetOptional<std::string>(metadata, kDefaultKey)) {
      field.write_default = ParseDefault(*text, field.type).value_or(table::Literal());
    }
    // Spark does not map the fields of a user-defined type.
    const bool is_mapped =
        is_mapped_ && (!is_in_user_type_ || metadata.contains("delta.columnMapping.id"));
    field.stored_name =
        is_mapped ? Get<std::string>(metadata, "delta.columnMapping.physicalName") : field.name;
    field.stored_id = is_mapped ? Get<int>(metadata, "delta.columnMapping.id") : table::kNoStoredId;
    return field;
  }

  bool is_mapped_;
  bool is_in_user_type_ = false;
  int next_part_id_ = kFirstPartId;
};

// Maps the provisional ids of struct fields to unique real ids. A field that has no id yet maps to
// 0.
class IdAssigner {
 public:
  explicit IdAssigner(size_t count) : ids_(count) {}

  int& of(const Field& field) { return ids_[-field.id - 1]; }

  // Gives `id` to `field`, unless the field has an id or the id is taken. Engines copy a column's
  // metadata along with the column, so two fields may claim one id.
  void Claim(const Field& field, int id) {
    if (field.id < 0 && of(field) == 0 && id > 0 && id < kFirstPartId && taken_.insert(id).second)
      of(field) = id;
  }

  // Claims for each field the id of the field in `later` that has the same physical name.
  void Inherit(std::span<const Field> fields, std::span<const Field> later) {
    for (const Field& field : fields) {
      const auto same = std::ranges::find(later, field.StoredName(), &Field::StoredName);
      if (same == later.end()) continue;
      Claim(field, same->id);
      Inherit(field.type.children, same->type.children);
    }
  }

  void Reserve(const Field& field) { taken_.insert(field.id); }

 private:
  std::vector<int> ids_;
  std::set<int> taken_;
};

Json TypeToJson(const Type& type, const Annotations& user_types,
                const std::function<Json(const Field&)>& annotate) {
  if (!type.is_nested()) return TypeName(type);
  const auto type_of = [&](const Field& field) {
    Json plain = TypeToJson(field.type, user_types, annotate);
    if (!user_types.contains(field.id)) return plain;
    Json user_type = user_types.at(field.id);
    user_type["sqlType"] = std::move(plain);
    return user_type;
  };
  const Field& last = type.children.back();
  if (type.id == TypeId::kList) {
    return {{"type", "array"}, {"elementType", type_of(last)}, {"containsNull", !last.required}};
  }
  if (type.id == TypeId::kMap) {
    return {{"type", "map"},
            {"keyType", type_of(type.children[0])},
            {"valueType", type_of(last)},
            {"valueContainsNull", !last.required}};
  }
  Json fields = Json::array();
  for (const Field& field : type.children) {
    fields.push_back({{"name", field.name},
                      {"type", type_of(field)},
                      {"nullable", !field.required},
                      {"metadata", annotate(field)}});
  }
  return {{"type", "struct"}, {"fields", std::move(fields)}};
}

}  // namespace

AnnotatedSchema SchemaFromJson(const Json& json, bool is_mapped, int last_id,
                               const table::Schema* later) {
  SchemaReader reader(is_mapped);
  AnnotatedSchema result{.schema = {reader.ReadType(json, "the schema", 0).children},
                         .last_id = last_id};
  std::vector<Field>& fields = result.schema.fields;
  if (fields.empty() || fields[0].id > 0) Fail(sqlstate::kCorrupt, "its schema is not a struct");
  IdAssigner ids(reader.annotations.size());
  if (later != nullptr) {
    ids.Inherit(fields, later->fields);
    table::ForEachField(later->fields, [&](const Field& field) { ids.Reserve(field); });
  }
  table::ForEachField(fields, [&](const Field& field) {
    if (field.id < 0)
      ids.Claim(field, GetOptional<int>(reader.annotations[-field.id - 1], "tarn.id").value_or(0));
  });
  table::ForEachField(fields, [&](const Field& field) {
    ids.Claim(field, field.stored_id);
    if (field.id < 0) result.last_id = std::max(result.last_id, ids.of(field));
  });
  table::EditEachField(fields, [&](Field& field) {
    auto user_type = reader.user_types.extract(field.id);
    if (field.id < 0) {
      Json& annotation = reader.annotations[-field.id - 1];
      result.has_synthetic_ids |= ids.of(field) == 0;
      field.id = ids.of(field) != 0 ? ids.of(field) : ++result.last_id;
      result.annotations[field.id] = std::move(annotation);
    }
    if (user_type) result.user_types[field.id] = std::move(user_type.mapped());
  });
  return result;
}

Json SchemaToJson(const table::Schema& schema, const Annotations& user_types,
                  const std::function<Json(const Field&)>& annotate) {
  return TypeToJson({.id = TypeId::kStruct, .children = schema.fields}, user_types, annotate);
}

std::string TypeName(const Type& type) {
  if (type.id == TypeId::kDecimal) return Format("decimal({},{})", type.width, type.scale);
  for (const PlainType& plain : kPlainTypes) {
    if (plain.id == type.id && plain.width == type.width) return std::string(plain.name);
  }
  Fail(sqlstate::kInternal, "Delta has no such type");
}

}  // namespace tarn::delta
