#include "engine/duck/variant/shredder.h"

#include "engine/duck/variant/primitives.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

using variant::FailRepeated;
using variant::VariantKind;

void AddColumns(const ShreddingSchema& schema, dd::child_list_t<LogicalType>& columns) {
  const auto add = [&](const LogicalType& type) {
    columns.emplace_back(Format("c{}", columns.size()), type);
  };
  add(LogicalType::BLOB);
  if (schema.primitive) add(*schema.primitive);
  if (schema.fields.empty()) return;
  dd::child_list_t<LogicalType> inner;
  for (const ShreddingSchema& field : schema.fields) AddColumns(field, inner);
  add(LogicalType::STRUCT(std::move(inner)));
}

string_t AsStringRef(std::string_view bytes) {
  return {bytes.data(), static_cast<uint32_t>(bytes.size())};
}

// Fills the `value` and `typed_value` vectors of a variant or of one field. Rows start as null.
class Shredder {
 public:
  // Takes its vectors from the front of `vectors`.
  Shredder(const ShreddingSchema& schema, std::span<Vector>& vectors)
      : schema_(&schema), value_(Take(vectors)) {
    if (!schema.is_shredded()) return;
    typed_ = Take(vectors);
    if (schema.primitive) {
      writer_.emplace(*typed_);
      kind_ = KindOf(*schema.primitive).value();
      if (schema.primitive->id() == LogicalTypeId::DECIMAL)
        scale_ = dd::DecimalType::GetScale(*schema.primitive);
      return;
    }
    std::span<Vector> inner = dd::StructVector::GetEntries(*typed_);
    for (const ShreddingSchema& field : schema.fields) fields_.emplace_back(field, inner);
  }

  void Add(const variant::Variant& variant, idx_t row) {
    const variant::Value& value = variant.value;
    if (!fields_.empty() && value.kind() == VariantKind::kObject) return AddObject(variant, row);
    if (writer_ && Fits(value) && writer_->Store(value, row)) return SetValid(*typed_, row);
    SetValue(AsStringRef(value.bytes()), row);
  }

 private:
  static Vector* Take(std::span<Vector>& vectors) {
    Vector* vector = vectors.data();
    vectors = vectors.subspan(1);
    FlatVector::ValidityMutable(*vector).SetAllInvalid(vector->size());
    return vector;
  }

  static void SetValid(Vector& vector, idx_t row) {
    FlatVector::ValidityMutable(vector).SetValid(row);
  }

  void SetValue(const string_t& bytes, idx_t row) {
    FlatVector::GetDataMutableUnsafe<string_t>(*value_)[row] = bytes;
    SetValid(*value_, row);
  }

  // Whether `value` would read back from the typed column and print unchanged.
  bool Fits(const variant::Value& value) const {
    if (value.is_integer()) return kind_ == VariantKind::kInt64;
    if (value.is_decimal()) return value.AsDecimal().scale == scale_;
    return value.is_boolean() ? kind_ == VariantKind::kTrue : kind_ == value.kind();
  }

  void AddObject(const variant::Variant& variant, idx_t row) {
    SetValid(*typed_, row);
    residual_.Clear();
    const variant::Encoder::Mark mark = residual_.Begin();
    const variant::Container object(variant.value);
    const auto key_of = [](const Shredder& field) { return std::string_view(field.schema_->key); };
    auto next = fields_.begin();
    object.ForEach([&](uint32_t i, const variant::Value& part) {
      const std::string_view key = variant.metadata.Key(object.IdAt(i));
      // The object and the schema are both sorted by key, so the next field is the likeliest match.
      const bool is_next = next != fields_.end() && key_of(*next) == key;
      const auto field = is_next ? next : std::ranges::lower_bound(fields_, key, {}, key_of);
      if (!is_next && (field == fields_.end() || key_of(*field) != key)) {
        residual_.Field(object.IdAt(i), key);
        return residual_.Raw(part.bytes());
      }
      if (std::exchange(field->last_row_, row) == row) FailRepeated(key);
      field->Add({variant.metadata, part}, row);
      next = field + 1;
    });
    if (residual_.bytes().empty()) return;
    if (const auto repeated = residual_.EndObject(mark)) FailRepeated(*repeated);
    SetValue(dd::StringVector::AddStringOrBlob(*value_, AsStringRef(residual_.bytes())), row);
  }

  const ShreddingSchema* schema_;
  Vector* value_;
  Vector* typed_ = nullptr;
  std::optional<PrimitiveWriter> writer_;
  VariantKind kind_ = VariantKind::kNull;
  int scale_ = -1;
  std::vector<Shredder> fields_;
  variant::Encoder residual_;
  idx_t last_row_ = dd::DConstants::INVALID_INDEX;
};

// Builds a dictionary vector of blobs that mostly repeat, so that a RowBuffer copies each entry
// only once. Rows start as null.
class Dictionary {
 public:
  explicit Dictionary(idx_t count)
      : entries_(NewVector(LogicalType::BLOB, count + 1)), rows_(count), count_(count) {
    FlatVector::SetNull(entries_, 0, true);
    std::fill_n(rows_.data(), count, 0);
  }

  void Set(idx_t row, std::string_view bytes) {
    dd::sel_t& last = last_by_size_[bytes.size() % last_by_size_.size()];
    if (last == 0 || View(values_[last]) != bytes) values_[last = size_++] = AsStringRef(bytes);
    rows_.set_index(row, last);
  }

  Vector Finish() {
    FlatVector::SetSize(entries_, size_);
    entries_.Dictionary(size_, rows_, count_);
    return std::move(entries_);
  }

 private:
  Vector entries_;
  string_t* values_ = FlatVector::GetDataMutable<string_t>(entries_);
  dd::sel_t size_ = 1;
  SelectionVector rows_;
  idx_t count_;
  std::array<dd::sel_t, 32> last_by_size_{};
};

}  // namespace

LogicalType ShreddedType(const ShreddingSchema& schema) {
  if (!schema.is_shredded()) return LogicalType::BLOB;
  dd::child_list_t<LogicalType> columns;
  AddColumns(schema, columns);
  return LogicalType::STRUCT(std::move(columns));
}

std::pair<Vector, Vector> Shred(const Vector& variants, const ShreddingSchema& schema) {
  const idx_t count = variants.size();
  Vector rest = NewVector(ShreddedType(schema), count);
  if (schema.is_shredded()) FlatVector::CopyValidity(rest, variants, count);
  std::span<Vector> vectors =
      schema.is_shredded() ? dd::StructVector::GetEntries(rest) : std::span(&rest, 1);
  Shredder shredder(schema, vectors);

  const auto* joined = FlatVector::GetData<string_t>(variants);
  Dictionary metadata(count);
  for (idx_t row = 0; row < count; ++row) {
    if (FlatVector::IsNull(variants, row)) continue;
    const variant::Variant variant = ViewVariant(joined[row]);
    metadata.Set(row, variant.metadata.bytes());
    shredder.Add(variant, row);
  }
  return {metadata.Finish(), std::move(rest)};
}

}  // namespace tarn::duck
