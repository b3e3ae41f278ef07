#pragma once

#include <map>
#include <string>
#include <vector>

#include "encoding/variant/value.h"

namespace tarn::variant {

// The narrowest type that describes some variants, as schema_of_variant gives it.
class Schema {
 public:
  void Add(const Variant& variant, Depth depth);
  void Merge(const Schema& other);

  // In Spark's words, as in OBJECT<a: ARRAY<BIGINT>>.
  std::string ToString() const;

 private:
  void Widen(Kind kind, int whole_digits, int scale);

  Kind kind_ = Kind::kNull;  // one for all booleans, one for integers and one for decimals
  bool is_mixed_ = false;
  int whole_digits_ = 0;
  int scale_ = 0;
  std::map<std::string, Schema, std::less<>> parts_;  // an array's elements have the empty key
};

}  // namespace tarn::variant
