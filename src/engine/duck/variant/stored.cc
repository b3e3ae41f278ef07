#include "engine/duck/variant/stored.h"

#include "base/text.h"
#include "engine/duck/variant/check_shredding.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

using variant::FailMalformed;

constexpr const char* kMarkedMetadata = "__tarn_variant_metadata";
constexpr const char* kTrustedMetadata = "__tarn_trusted_variant_metadata";

bool HasField(const LogicalType& type, const char* name) {
  return type.id() == LogicalTypeId::STRUCT &&
         std::ranges::any_of(dd::StructType::GetChildTypes(type),
                             [&](const auto& field) { return field.first == name; });
}

void MarkFields(parquet::Node& group) {
  for (parquet::Node& part : group.children) {
    if (part.name() != "typed_value") continue;
    for (parquet::Node& inner : part.children) {
      if (part.is_list()) {
        std::ranges::for_each(inner.children, MarkFields);
      } else {
        inner.SetName("k" + ToHex(inner.name()));
        MarkFields(inner);
      }
    }
  }
}

const Vector* PartOf(const Vector& group, std::optional<idx_t> StoredParts::* part) {
  const std::optional<idx_t> position = StoredParts(group.GetType()).*part;
  return position ? &FieldOf(group, *position) : nullptr;
}

bool MarkWithin(parquet::Node& node, bool is_duckdb_writer) {
  if (!node.is_variant()) {
    bool found = false;
    for (parquet::Node& child : node.children) found |= MarkWithin(child, is_duckdb_writer);
    return found;
  }
  // DuckDB's writer makes the fields of an ordinary struct optional. So if that writer wrote
  // required groups, Tarn or DuckDB did the shredding, and not a user who built the structs.
  const bool is_trusted = CheckShreddedSchema(node) && is_duckdb_writer;
  for (parquet::Node& part : node.children) {
    if (part.name() == "metadata") part.SetName(is_trusted ? kTrustedMetadata : kMarkedMetadata);
  }
  node.SetVariant(false);
  MarkFields(node);
  return true;
}

}  // namespace

bool MarkVariants(parquet::Node& root) { return MarkWithin(root, root.name() == "duckdb_schema"); }

bool IsMarkedVariant(const LogicalType& type) {
  return HasField(type, kMarkedMetadata) || IsTrustedVariant(type);
}

bool IsTrustedVariant(const LogicalType& type) { return HasField(type, kTrustedMetadata); }

StoredParts::StoredParts(const LogicalType& group) {
  if (group.id() != LogicalTypeId::STRUCT)
    FailMalformed(Format("it is stored as {}", group.ToString()));
  const auto& fields = dd::StructType::GetChildTypes(group);
  for (idx_t i = 0; i < fields.size(); ++i) {
    const auto& [name, type] = fields[i];
    if (name == "typed_value") typed = i;
    if (type.id() != LogicalTypeId::BLOB && type.id() != LogicalTypeId::VARCHAR) continue;
    if (name == "metadata" || name == kMarkedMetadata || name == kTrustedMetadata) metadata = i;
    if (name == "value") value = i;
  }
  const size_t known =
      size_t{metadata.has_value()} + size_t{value.has_value()} + size_t{typed.has_value()};
  if (known != fields.size())
    FailMalformed(Format("it is stored as {}", Excerpt(group.ToString())));
}

std::vector<std::string> ShreddedKeys(const LogicalType& object, bool is_marked) {
  std::vector<std::string> keys;
  for (const auto& field : dd::StructType::GetChildTypes(object)) {
    const std::string& name = field.first.GetIdentifierName();
    const std::optional<std::string> key =
        is_marked && !name.empty() ? FromHex(name.substr(1)) : name;
    if (!key) FailMalformed("a shredded field is given twice");
    keys.push_back(*key);
  }
  return keys;
}

ResidualChecker::ResidualChecker(std::vector<std::string> shredded_keys)
    : keys_(std::move(shredded_keys)) {
  std::ranges::sort(keys_);
}

void ResidualChecker::Check(const variant::Value& residual, bool has_typed,
                            const variant::VariantMetadata& metadata) const {
  const bool is_object = residual.kind() == variant::VariantKind::kObject;
  if (is_object != has_typed) {
    if (is_object) FailNotShredded(variant::kObjectType);
    FailMalformed("a value that is not an object has shredded fields");
  }
  if (!is_object) return;
  const variant::Container others(residual);
  for (uint32_t i = 0; i < others.size(); ++i) {
    const std::string_view key = metadata.Key(others.IdAt(i));
    if (std::binary_search(keys_.begin(), keys_.end(), key))
      FailMalformed(Format("the shredded field '{}' is also in its object's value", Excerpt(key)));
  }
}

void FailNotShredded(variant::BasicType type) {
  FailMalformed(Format("an {} is in a value column, but belongs in typed_value",
                       type == variant::kObjectType ? "object" : "array"));
}

const Vector& FieldOf(const Vector& structs, idx_t position) {
  if (structs.GetVectorType() != dd::VectorType::FLAT_VECTOR) structs.Flatten();
  return dd::StructVector::GetEntries(structs)[position];
}

Unshredder::Unshredder(const Vector& group, bool is_marked)
    : Unshredder(PartOf(group, &StoredParts::value), PartOf(group, &StoredParts::typed),
                 is_marked) {}

Unshredder::Unshredder(const Vector* value, const Vector* typed, bool is_marked) : typed_(typed) {
  if (value != nullptr) {
    value->Flatten();
    has_value_ = &FlatVector::Validity(*value);
    values_ = FlatVector::GetDataUnsafe<string_t>(*value);
  }
  if (typed == nullptr) return;
  typed_->Flatten();
  has_typed_ = &FlatVector::Validity(*typed_);
  const LogicalType& type = typed_->GetType();
  if (type.id() == LogicalTypeId::LIST) {
    container_ = variant::kArrayType;
    parts_.emplace_back(dd::ListVector::GetChild(*typed_), is_marked);
  } else if (type.id() == LogicalTypeId::STRUCT) {
    container_ = variant::kObjectType;
    std::vector<std::string> keys = ShreddedKeys(type, is_marked);
    residual_checker_.emplace(keys);
    for (std::string& key : keys) {
      Unshredder field(FieldOf(*typed_, parts_.size()), is_marked);
      field.key_ = std::move(key);
      parts_.push_back(std::move(field));
    }
  } else if (KindOf(type)) {
    primitive_.emplace(*typed_);
  } else {
    FailMalformed(Format("{} is not a type that shredding allows", type.ToString()));
  }
}

variant::Value Unshredder::Assemble(idx_t row, const variant::VariantMetadata& metadata) {
  encoder_.Clear();
  Encode(row, metadata, encoder_);
  return variant::Value(encoder_.bytes());
}

uint32_t Unshredder::KeyId(const variant::VariantMetadata& metadata) {
  if (last_id_ < metadata.size() && metadata.Key(last_id_) == key_) return last_id_;
  for (last_id_ = 0; last_id_ < metadata.size(); ++last_id_) {
    if (metadata.Key(last_id_) == key_) return last_id_;
  }
  FailMalformed(Format("the shredded key '{}' is not in the metadata", Excerpt(key_)));
}

// A value that is missing where one is required is encoded as a variant null.
void Unshredder::Encode(idx_t row, const variant::VariantMetadata& metadata,
                        variant::Encoder& out) {
  if (!HasTyped(row))
    return HasValue(row) ? out.Raw(variant::Value(UnshreddedAt(row)).bytes()) : out.Null();
  if (typed_->GetType().id() == LogicalTypeId::STRUCT) return EncodeObject(row, metadata, out);
  if (HasValue(row)) FailMalformed("a value is stored both shredded and not");
  if (primitive_) return primitive_->Encode(row, out);

  const auto [offset, length] = FlatVector::GetData<dd::list_entry_t>(*typed_)[row];
  const variant::Encoder::Mark mark = out.Begin();
  for (idx_t element = offset; element < offset + length; ++element) {
    out.Element();
    parts_[0].Encode(element, metadata, out);
  }
  out.EndArray(mark);
}

void Unshredder::EncodeObject(idx_t row, const variant::VariantMetadata& metadata,
                              variant::Encoder& out) {
  const variant::Encoder::Mark mark = out.Begin();
  bool lacks_field = false;
  for (Unshredder& field : parts_) {
    if (!field.HasTyped(row) && !field.HasValue(row)) {
      lacks_field = true;
      continue;
    }
    out.Field(field.KeyId(metadata), field.key_);
    field.Encode(row, metadata, out);
  }
  if (HasValue(row)) {
    const variant::Value residual(View(values_[row]));
    // If no shredded field is missing, EndObject catches a field that is also in the residual, as a
    // repeated key.
    if (lacks_field || residual.kind() != variant::VariantKind::kObject)
      residual_checker_->Check(residual, true, metadata);
    const variant::Container others(residual);
    others.ForEach([&](uint32_t i, const variant::Value& value) {
      out.Field(others.IdAt(i), metadata.Key(others.IdAt(i)));
      out.Raw(value.bytes());
    });
  }
  if (const auto repeated = out.EndObject(mark)) variant::FailRepeated(*repeated);
}

Vector Unshred(const Vector& stored) {
  const StoredParts parts(stored.GetType());
  if (!parts.metadata) FailMalformed("it has no metadata");
  MetadataReader all_metadata(FieldOf(stored, *parts.metadata));
  Unshredder values(stored, IsMarkedVariant(stored.GetType()));
  Vector result = NewVector(VariantType(), stored.size());
  auto* out = FlatVector::GetDataMutable<string_t>(result);
  for (idx_t row = 0; row < stored.size(); ++row) {
    if (FlatVector::IsNull(stored, row)) {
      FlatVector::SetNull(result, row, true);
      continue;
    }
    const variant::VariantMetadata* metadata = all_metadata.At(row);
    if (metadata == nullptr) FailMalformed("it has no metadata");
    const std::optional<variant::Value> value = values.At(row, *metadata);
    out[row] = AddVariant(result, metadata->bytes(), value ? value->bytes() : variant::kNullValue);
  }
  return result;
}

}  // namespace tarn::duck
