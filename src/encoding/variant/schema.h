#pragma once

#include <map>
#include <string>
#include <vector>

#include "encoding/variant/value.h"

namespace tarn::variant {

// Infers the narrowest type that describes a set of variants, for schema_of_variant and
// schema_of_variant_agg.
class VariantSchema {
 public:
  // Add and Merge widen the schema to cover their argument.
  void Add(const Variant& variant, Depth depth);
  void Merge(const VariantSchema& other);

  // The type in Spark's notation, as in OBJECT<a: ARRAY<BIGINT>>.
  std::string ToString() const;

 private:
  void Widen(VariantKind kind, int whole_digits, int scale);

  // kTrue stands for all booleans, kInt64 for all integers and kDecimal16 for all decimals.
  VariantKind kind_ = VariantKind::kNull;
  // Whether the values have no common type but VARIANT.
  bool is_mixed_ = false;
  int whole_digits_ = 0;
  int scale_ = 0;
  // The schemas of an object's fields. An array's element schema is under the empty key.
  std::map<std::string, VariantSchema, std::less<>> parts_;
};

}  // namespace tarn::variant
