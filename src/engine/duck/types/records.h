#pragma once

#include "base/json.h"
#include "engine/duck/duckdb.h"

// Rows of metadata as JSON objects, and back. A map is an object, and a null member is left out.
namespace tarn::duck {

// `vector` is flat at every depth. Times are ISO text, decimals are doubles, and binary is null.
Json RecordAt(const Vector& vector, idx_t row);

// The texts at one of a table::RecordChoice's routes, in a vector like that one.
class TextFinder {
 public:
  TextFinder(const Vector& records, std::span<const std::string> route);

  std::optional<std::string_view> At(idx_t row) const;

 private:
  const Vector* texts_ = nullptr;  // if the records have that route
  const Vector* maps_ = nullptr;   // if those are its values
  std::string_view key_;
  std::unique_ptr<Vector> digits_;
};

// Sets one row of a flat vector of structs, maps, lists, strings, integers and booleans.
void StoreRecord(const Json* json, Vector& vector, idx_t row);

}  // namespace tarn::duck
