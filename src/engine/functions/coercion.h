#pragma once

#include "encoding/variant/path.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"
#include "engine/duck/variant/primitives.h"

namespace tarn::functions {

// How variants become values of one type.
struct Coercion {
  bool operator==(const Coercion&) const = default;

  LogicalType type;
  bool is_cast = false;     // by SQL's rules, rather than the stricter ones of variant_get
  bool gives_null = false;  // for a value that does not convert, rather than an error
};

// Fails if no variant could become that type.
void CheckTarget(const LogicalType& type);

// Fills a flat vector of the coercion's type.
class Coercer {
 public:
  Coercer(ClientContext& context, const Coercion& coercion, Vector& out);

  // `path` is for the error.
  void Store(const variant::Variant& variant, idx_t row, const variant::Path& path) {
    if (!writer_.Store(variant.value, row)) StoreOther(variant, row, path);
  }

 private:
  void StoreOther(const variant::Variant& variant, idx_t row, const variant::Path& path);
  bool Convert(const variant::Variant& variant, Vector& out, idx_t row);
  bool ToStruct(const variant::Variant& variant, Vector& out, idx_t row);
  bool ToCollection(const variant::Variant& variant, Vector& out, idx_t row);
  bool ThroughCast(const variant::Value& value, Vector& out, idx_t row);

  ClientContext& context_;
  const Coercion& coercion_;
  Vector& out_;
  duck::PrimitiveWriter writer_;
  variant::Depth depth_;
  const duck::TimeZone* zone_ = nullptr;  // the session's, once it is needed
  // The innermost value that did not convert, and the type that it was to have.
  std::optional<std::pair<variant::Variant, LogicalType>> failure_;
};

}  // namespace tarn::functions
