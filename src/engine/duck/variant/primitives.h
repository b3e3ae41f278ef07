#pragma once

#include "encoding/variant/encoder.h"
#include "engine/duck/duckdb.h"

// Primitive values, between variants and flat vectors.
namespace tarn::duck {

// The kind that holds every value of `type`, if there is one. For a boolean it is kTrue.
std::optional<variant::Kind> KindOf(const LogicalType& type);
// The type that holds a primitive value as it is.
LogicalType TypeOf(const variant::Value& value);

// Reads a vector whose type has a kind.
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

  variant::Kind kind_;
  int scale_ = 0;
  bool is_narrow_ = false;  // a decimal of two bytes
  const void* data_;
};

// Converts values by the rules of variant_get, as far as they need no session.
class PrimitiveWriter {
 public:
  explicit PrimitiveWriter(Vector& vector);

  // False if `value` does not convert, or not here. The row's validity is left alone.
  bool Store(const variant::Value& value, idx_t row) {
    if (kind_ != variant::Kind::kInt64 || !value.is_integer()) return Convert(value, row);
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
  std::optional<variant::Kind> kind_;
  int scale_ = 0;
  Int128 least_ = 0;
  Int128 most_ = 0;
  void* data_ = nullptr;
};

}  // namespace tarn::duck
