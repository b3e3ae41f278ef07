#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/bytes.h"

// Types, fields and schemas, in the same terms for every table format.
namespace tarn::table {

// The kinds of type, which follow Iceberg's. Code compares them by order: nested types come last.
enum class TypeId : uint8_t {
  kUnknown,  // The column has held only nulls.
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kTimestampNs,
  kTimestampTzNs,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kVariant,  // Has no bounds, no order and no literals.
  kStruct,
  kList,  // Has one child, the element.
  kMap,   // Has two children, the key and the value.
};

// One value of a primitive type. The alternatives are null; a boolean, an integer, an unscaled
// decimal or a count of time units; a float; and a string or bytes. Two literals that hold the same
// alternative compare as their SQL values do.
using Literal = std::variant<std::monostate, Int128, double, std::string>;

inline bool IsNull(const Literal& literal) { return literal.index() == 0; }

struct Field;

// The type of a column or a field. A nested type has its fields as children.
struct Type {
  TypeId id = TypeId::kUnknown;
  int width = 0;  // A decimal's precision, a fixed's length, or the bits of an int under 32 bits.
  int scale = 0;
  std::vector<Field> children;

  bool is_nested() const { return id >= TypeId::kStruct; }
  // Whether the type is a variant, or contains a variant at any depth.
  bool has_variant() const;
  bool is_float() const { return id == TypeId::kFloat || id == TypeId::kDouble; }
  bool operator==(const Type&) const = default;
};

// As a Field::stored_id, this means that data files give the field no id.
constexpr int kNoStoredId = -1;

// A column, or a field within a nested column.
struct Field {
  // The field's name and id in data files.
  const std::string& StoredName() const { return stored_name.empty() ? name : stored_name; }
  std::optional<int> ParquetId() const {
    if (stored_id == kNoStoredId) return std::nullopt;
    return stored_id > 0 ? stored_id : id;
  }

  int id = 0;  // 0 until the field is part of a table.
  std::string name;
  Type type;
  bool required = false;
  std::string comment;

  // The initial default is for rows written before the field existed, and the write default is for
  // writes that leave the field out. For a struct, any value but null stands for a struct of its
  // fields' defaults.
  Literal initial_default;
  Literal write_default;

  // The field's name and id in data files, if they differ from `name` and `id`.
  std::string stored_name;
  int stored_id = 0;

  bool operator==(const Field&) const = default;
};

// A table's columns and primary key.
struct Schema {
  std::vector<Field> fields;
  std::vector<int> key_ids;  // The field ids of the primary key.

  bool operator==(const Schema&) const = default;
};

std::vector<std::string> Names(std::span<const Field> fields);

// The position of the field called `name`. An exact match wins over a match that ignores case, and
// several inexact matches are an error.
std::optional<size_t> FindField(std::span<const Field> fields, std::string_view name);

// As FindField, but fails if there is no such field. The error calls the fields' parent `owner`.
size_t GetField(std::span<const Field> fields, std::string_view name, std::string_view owner);

// Searches at every depth. Null if no field has that id.
const Field* FindById(std::span<const Field> fields, int id);

// The position at each level that leads to the field with that id. Empty unless the path leads only
// through structs.
std::vector<size_t> PathTo(std::span<const Field> fields, int id);

// Keeps only the fields with those ids, and the structs that contain them.
std::vector<Field> Prune(std::span<const Field> fields, const std::set<int>& ids);

// Visits fields at every depth, parents first.
void ForEachField(std::span<const Field> fields, const std::function<void(const Field&)>& visit);

void EditEachField(std::span<Field> fields, const std::function<void(Field&)>& edit);

// Parses text such as "decimal(9, 2)".
std::optional<Type> ParseDecimalType(std::string_view text);

// Gives each field that has no id a new id, above `last_id` and above every id in `fields`. Leaves
// the highest id in `last_id`.
void AssignIds(std::span<Field> fields, int& last_id);

// Makes the columns at `positions` the primary key, and NOT NULL. They must already have ids.
void SetPrimaryKey(Schema& schema, std::span<const size_t> positions);

// Fails if the column's type cannot be part of a key.
void CheckKeyType(const Field& field);

// Fails if the schema has what no table may have: no columns, an empty or repeated name, a column
// without a type, a variant as a map's key, or too deep a nesting.
void CheckSchema(const Schema& schema);

}  // namespace tarn::table
