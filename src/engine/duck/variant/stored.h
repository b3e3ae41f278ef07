#pragma once

#include "encoding/parquet/footer.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/variant/primitives.h"

// Variants as a file stores them, shredded or not. DuckDB reads such a group as a plain struct.
namespace tarn::duck {

// Hides the annotation from DuckDB, which would convert each value to a form of its own, and leaves
// marks in the names instead. Those also keep apart fields that differ only in case. Fails if a
// variant's schema breaks the specification.
bool MarkVariants(parquet::Node& root);
bool IsMarkedVariant(const LogicalType& type);
// Whether it is marked as written by Tarn or DuckDB, which store no field in two places.
bool IsTrustedVariant(const LogicalType& type);

// Where the parts of a variant, or of one shredded field or element, lie among a struct's fields.
struct StoredParts {
  // Fails if `group` is none of those.
  explicit StoredParts(const LogicalType& group);

  std::optional<idx_t> metadata;
  std::optional<idx_t> value;
  std::optional<idx_t> typed;
};

// The keys of a shredded object's fields, within a variant that is marked or not.
std::vector<std::string> ShreddedKeys(const LogicalType& object, bool is_marked);

// Checks the `value` that stands beside a shredded object's `typed_value`. It must be an object
// just when `typed_value` is not null, and hold none of the shredded fields.
class RestChecker {
 public:
  explicit RestChecker(std::vector<std::string> shredded_keys);

  void Check(const variant::Value& rest, bool has_typed, const variant::Metadata& metadata) const;

 private:
  std::vector<std::string> keys_;  // sorted
};

// For an object or an array that belongs in `typed_value`, and is in `value`.
[[noreturn]] void FailNotShredded(variant::BasicType type);

// A struct's field. Unlike Flatten, it spends nothing on the others.
const Vector& FieldOf(const Vector& structs, idx_t position);

// Puts together the values of one variant, field or element.
class Unshredder {
 public:
  Unshredder(const Vector& group, bool is_marked);
  // From the parts of a group. One that is null is taken to hold only nulls.
  Unshredder(const Vector* value, const Vector* typed, bool is_marked);

  // Nothing if it is missing. The value lasts until the next call.
  std::optional<variant::Value> At(idx_t row, const variant::Metadata& metadata) {
    if (HasTyped(row)) return Assemble(row, metadata);
    return HasValue(row) ? std::optional(variant::Value(UnshreddedAt(row))) : std::nullopt;
  }
  // The same, but they are yet to be checked.
  std::optional<std::string_view> BytesAt(idx_t row, const variant::Metadata& metadata) {
    if (HasTyped(row)) return Assemble(row, metadata).bytes();
    return HasValue(row) ? std::optional(UnshreddedAt(row)) : std::nullopt;
  }

 private:
  bool HasValue(idx_t row) const { return has_value_ != nullptr && has_value_->RowIsValid(row); }
  bool HasTyped(idx_t row) const { return has_typed_ != nullptr && has_typed_->RowIsValid(row); }
  // The `value` of a row that has no `typed_value`.
  std::string_view UnshreddedAt(idx_t row) const {
    const std::string_view bytes = View(values_[row]);
    if (container_ && !bytes.empty() && (bytes[0] & 3) == *container_) FailNotShredded(*container_);
    return bytes;
  }
  variant::Value Assemble(idx_t row, const variant::Metadata& metadata);
  uint32_t KeyId(const variant::Metadata& metadata);
  void Encode(idx_t row, const variant::Metadata& metadata, variant::Encoder& out);
  void EncodeObject(idx_t row, const variant::Metadata& metadata, variant::Encoder& out);

  const dd::ValidityMask* has_value_ = nullptr;
  const dd::ValidityMask* has_typed_ = nullptr;
  const string_t* values_ = nullptr;
  const Vector* typed_ = nullptr;
  std::optional<PrimitiveReader> primitive_;
  std::optional<variant::BasicType> container_;  // what `typed_` holds, unless it is primitive
  std::optional<RestChecker> rest_checker_;
  std::vector<Unshredder> parts_;  // an object's fields, or an array's element
  std::string key_;                // of a field
  uint32_t last_id_ = 0;
  variant::Encoder encoder_;
};

// The metadata of each row. Rows mostly share a few entries of the column's dictionary.
class MetadataReader {
 public:
  explicit MetadataReader(const Vector& vector) { vector.ToUnifiedFormat(rows_); }

  // Null if the row has none. It lasts until the next call.
  const variant::Metadata* At(idx_t row) {
    const idx_t index = rows_.sel->get_index(row);
    if (!rows_.validity.RowIsValid(index)) return nullptr;
    const std::string_view bytes =
        View(dd::UnifiedVectorFormat::GetDataUnsafe<string_t>(rows_)[index]);
    // A flat vector has no dictionary, but its equal strings may still lie in one place.
    std::optional<variant::Metadata>& known =
        known_[rows_.sel->IsSet() ? index % known_.size() : 0];
    if (!known || bytes.data() != known->bytes().data() || bytes.size() != known->bytes().size())
      known.emplace(bytes);
    return &*known;
  }

 private:
  dd::UnifiedVectorFormat rows_;
  std::array<std::optional<variant::Metadata>, 16> known_;
};

// Whole variants, as a vector of our type.
Vector Unshred(const Vector& stored);

}  // namespace tarn::duck
