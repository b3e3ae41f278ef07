#pragma once

#include "encoding/parquet/footer.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/variant/primitives.h"

// Reads variants as a Parquet file stores them, shredded or not. DuckDB reads a variant's group as
// a plain struct of `metadata`, `value` and `typed_value`.
namespace tarn::duck {

// Edits a file's schema to remove the VARIANT annotations, which would make DuckDB convert each
// value to DuckDB's own variant format. Each variant is marked instead by renaming its `metadata`
// column, and the names of its shredded fields are hex-encoded, which keeps apart fields that
// differ only in case. Returns whether the schema has a variant. Fails if a variant's schema breaks
// the specification.
bool MarkVariants(parquet::Node& root);
// Whether `type` is the struct that DuckDB reads for a variant that MarkVariants marked.
bool IsMarkedVariant(const LogicalType& type);
// Whether `type` is marked as shredded by Tarn or DuckDB. Those writers never store a field in both
// `value` and `typed_value`, so readers can skip that check.
bool IsTrustedVariant(const LogicalType& type);

// The indexes of `metadata`, `value` and `typed_value` in the struct that stores a variant, a
// shredded field or a shredded element.
struct StoredParts {
  // Fails if `group` is not a struct, or has any other field.
  explicit StoredParts(const LogicalType& group);

  std::optional<idx_t> metadata;
  std::optional<idx_t> value;
  std::optional<idx_t> typed;
};

// The keys of a shredded object's fields. `is_marked` says whether MarkVariants encoded the names.
std::vector<std::string> ShreddedKeys(const LogicalType& object, bool is_marked);

// Validates the residual `value` that is stored beside a shredded object's `typed_value`. The
// residual must be an object if and only if `typed_value` is not null, and must hold none of the
// shredded fields.
class ResidualChecker {
 public:
  explicit ResidualChecker(std::vector<std::string> shredded_keys);

  void Check(const variant::Value& residual, bool has_typed,
             const variant::VariantMetadata& metadata) const;

 private:
  std::vector<std::string> keys_;  // Sorted.
};

// Reports an object or an array that is stored in `value` but belongs in `typed_value`.
[[noreturn]] void FailNotShredded(variant::BasicType type);

// One field of a struct vector. Unlike Flatten, this does no work on a flat struct's other fields.
const Vector& FieldOf(const Vector& structs, idx_t position);

// Reassembles the values of one variant, field or element from its `value` and `typed_value`
// vectors, which must outlive this object. Not thread-safe.
class Unshredder {
 public:
  Unshredder(const Vector& group, bool is_marked);
  // Takes the two vectors separately. A null pointer stands for a vector of nulls.
  Unshredder(const Vector* value, const Vector* typed, bool is_marked);

  // Returns nothing if the row's value is missing. The result is valid until the next call.
  std::optional<variant::Value> At(idx_t row, const variant::VariantMetadata& metadata) {
    if (HasTyped(row)) return Assemble(row, metadata);
    return HasValue(row) ? std::optional(variant::Value(UnshreddedAt(row))) : std::nullopt;
  }
  // Like At, but returns bytes that may not have been validated.
  std::optional<std::string_view> BytesAt(idx_t row, const variant::VariantMetadata& metadata) {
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
  variant::Value Assemble(idx_t row, const variant::VariantMetadata& metadata);
  uint32_t KeyId(const variant::VariantMetadata& metadata);
  void Encode(idx_t row, const variant::VariantMetadata& metadata, variant::Encoder& out);
  void EncodeObject(idx_t row, const variant::VariantMetadata& metadata, variant::Encoder& out);

  const dd::ValidityMask* has_value_ = nullptr;
  const dd::ValidityMask* has_typed_ = nullptr;
  const string_t* values_ = nullptr;
  const Vector* typed_ = nullptr;
  std::optional<PrimitiveReader> primitive_;
  std::optional<variant::BasicType> container_;  // What `typed_` holds, unless that is a primitive.
  std::optional<ResidualChecker> residual_checker_;
  std::vector<Unshredder> parts_;  // An object's fields, or an array's element.
  std::string key_;                // Set if this object reads a field.
  uint32_t last_id_ = 0;
  variant::Encoder encoder_;
};

// Reads each row's metadata from a `metadata` column. Most rows share a few entries of the column's
// dictionary, so parsed metadata is cached.
class MetadataReader {
 public:
  explicit MetadataReader(const Vector& vector) { vector.ToUnifiedFormat(rows_); }

  // Returns null if the row has no metadata. The result is valid until the next call.
  const variant::VariantMetadata* At(idx_t row) {
    const idx_t index = rows_.sel->get_index(row);
    if (!rows_.validity.RowIsValid(index)) return nullptr;
    const std::string_view bytes =
        View(dd::UnifiedVectorFormat::GetDataUnsafe<string_t>(rows_)[index]);
    // A flat vector has no dictionary, but equal strings in it may still share an address.
    std::optional<variant::VariantMetadata>& known =
        known_[rows_.sel->IsSet() ? index % known_.size() : 0];
    if (!known || bytes.data() != known->bytes().data() || bytes.size() != known->bytes().size())
      known.emplace(bytes);
    return &*known;
  }

 private:
  dd::UnifiedVectorFormat rows_;
  std::array<std::optional<variant::VariantMetadata>, 16> known_;
};

// Converts a vector of stored variant structs to a vector of VariantType().
Vector Unshred(const Vector& stored);

}  // namespace tarn::duck
