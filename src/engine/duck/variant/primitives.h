#pragma once

#include "encoding/variant/encoder.h"
#include "engine/duck/duckdb.h"

// Converts primitive values between variants and flat vectors.
namespace tarn::duck {

// The variant kind that holds every value of `type`, if any. BOOLEAN gives kTrue.
std::optional<variant::VariantKind> KindOf(const LogicalType& type);
// The DuckDB type that holds the primitive `value` without conversion.
LogicalType TypeOf(const variant::Value& value);

// Encodes the rows of a flat vector as variant primitives. KindOf must accept the vector's type.
class PrimitiveReader {
 public:
  explicit PrimitiveReader(const Vector& vector);

  // The row must not be null.
  void Encode(idx_t row, variant::Encoder& out) const;

 private:
  template <typename T>
  const T& At(idx_t row) const {
    return static_cast<const T*>(data_)[row];
  }

  variant::VariantKind kind_;
  int scale_ = 0;
  bool is_narrow_ = false;  // Whether the values are decimals stored in two bytes.
  const void* data_;
};

// Stores variant primitives in a flat vector, converting them by the rules of variant_get.
// Conversions that need a session are left to functions::Coercer.
class PrimitiveWriter {
 public:
  explicit PrimitiveWriter(Vector& vector);

  // Returns false if `value` does not convert, or if this class does not implement the conversion.
  // Does not change the row's validity.
  bool Store(const variant::Value& value, idx_t row) {
    if (kind_ != variant::VariantKind::kInt64 || !value.is_integer()) return Convert(value, row);
    return Put<int64_t>(row, value.AsInteger());
  }

 private:
  template <typename T>
  bool Put(idx_t row, const T& value) {
    static_cast<T*>(data_)[row] = value;
    return true;
  }
  bool Convert(const variant::Value& value, idx_t row);
  bool PutExact(idx_t row, std::optional<Int128> value);
  bool PutBytes(idx_t row, std::string_view bytes);
  bool PutUuid(idx_t row, const variant::Value& value);

  Vector& vector_;
  std::optional<variant::VariantKind> kind_;
  int scale_ = 0;
  Int128 least_ = 0;
  Int128 most_ = 0;
  void* data_ = nullptr;
};

}  // namespace tarn::duck
