#pragma once

#include "encoding/variant/path.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/types/time_zone.h"
#include "engine/duck/variant/primitives.h"

namespace tarn::functions {

// The target type and the rules for converting variants to typed values.
struct Coercion {
  bool operator==(const Coercion&) const = default;

  LogicalType type;
  // Whether to use SQL's cast rules, rather than the stricter rules of variant_get.
  bool is_cast = false;
  // Whether a value that does not convert gives null, rather than an error.
  bool gives_null = false;
};

// Fails if no variant could be converted to `type`.
void CheckTarget(const LogicalType& type);

// Converts variants one at a time into `out`, a flat vector of the coercion's type. The
// constructor's arguments must outlive the object.
class Coercer {
 public:
  Coercer(ClientContext& context, const Coercion& coercion, Vector& out);

  // Converts `variant` into `row`. `path` is used only in the error message.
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
  const duck::TimeZone* zone_ = nullptr;  // The session's zone, looked up at first use.
  // The innermost value that did not convert, and that value's target type.
  std::optional<std::pair<variant::Variant, LogicalType>> failure_;
};

}  // namespace tarn::functions
