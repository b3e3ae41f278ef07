#pragma once

#include "base/json.h"
#include "engine/duck/duckdb.h"

// Converts rows of table metadata, such as the actions in a Delta checkpoint, to JSON objects and
// back. A map becomes an object, and a struct's null fields are left out.
namespace tarn::duck {

// One row of `vector` as JSON. `vector` must be flat at every depth. Times become ISO 8601 text,
// decimals become doubles, and binary values become null.
Json RecordAt(const Vector& vector, idx_t row);

// Reads one nested string or integer from each record as text, without converting the record to
// JSON. `route` names struct fields, and may end with a map's key, as in table::RecordChoice.
// `records` must be flat at every depth. Both must outlive the finder.
class TextFinder {
 public:
  TextFinder(const Vector& records, std::span<const std::string> route);

  // Returns nothing if the row has no value at the route.
  std::optional<std::string_view> At(idx_t row) const;

 private:
  const Vector* texts_ = nullptr;  // Null if the records have no text at the route.
  const Vector* maps_ = nullptr;   // Set if `texts_` holds the values of these maps.
  std::string_view key_;
  // Owns `texts_` if the route leads to integers.
  std::unique_ptr<Vector> digits_;
};

// Stores `json` in one row of a flat vector, whose type may contain structs, maps, lists, strings,
// integers and booleans. A null pointer stores a null.
void StoreRecord(const Json* json, Vector& vector, idx_t row);

}  // namespace tarn::duck
