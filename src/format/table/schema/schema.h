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

namespace tarn::table {

enum class TypeId : uint8_t {
  kUnknown,  // has held only nulls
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
  kVariant,  // has no bounds, no order and no literals
  kStruct,
  kList,  // one child: the element
  kMap,   // two children: the key and the value
};

// One value of a primitive type: null; a boolean, integer, unscaled decimal or count of time
// units; a float; or bytes. Two that hold the same alternative compare as their SQL values do.
using Literal = std::variant<std::monostate, Int128, double, std::string>;

inline bool IsNull(const Literal& literal) { return literal.index() == 0; }

struct Field;

struct Type {
  TypeId id = TypeId::kUnknown;
  int width = 0;  // a decimal's precision, a fixed's length, or the bits of an int under 32
  int scale = 0;
  std::vector<Field> children;

  bool is_nested() const { return id >= TypeId::kStruct; }
  // Whether it is, or has somewhere within it, a variant.
  bool has_variant() const;
  bool is_float() const { return id == TypeId::kFloat || id == TypeId::kDouble; }
  bool operator==(const Type&) const = default;
};

constexpr int kNoStoredId = -1;

struct Field {
  const std::string& StoredName() const { return stored_name.empty() ? name : stored_name; }
  std::optional<int> ParquetId() const {
    if (stored_id == kNoStoredId) return std::nullopt;
    return stored_id > 0 ? stored_id : id;
  }

  int id = 0;  // 0 until the field is part of a table
  std::string name;
  Type type;
  bool required = false;
  std::string comment;

  // For rows written before the field existed, and for writes that leave it out. On a struct,
  // anything but null stands for a struct of its fields' defaults.
  Literal initial_default;
  Literal write_default;

  // What data files call it, where that is not its name and its id.
  std::string stored_name;
  int stored_id = 0;

  bool operator==(const Field&) const = default;
};

struct Schema {
  std::vector<Field> fields;
  std::vector<int> key_ids;  // the primary key

  bool operator==(const Schema&) const = default;
};

std::vector<std::string> Names(std::span<const Field> fields);

// The position of the field called `name`, by the rules for names.
std::optional<size_t> FindField(std::span<const Field> fields, std::string_view name);

// As FindField, but a miss is an error that speaks of `owner`.
size_t GetField(std::span<const Field> fields, std::string_view name, std::string_view owner);

// At any depth; null if there is none.
const Field* FindById(std::span<const Field> fields, int id);

// The positions that lead through structs to that field; none if it is not found so.
std::vector<size_t> PathTo(std::span<const Field> fields, int id);

// Only the fields with those ids, and the structs that lead to them.
std::vector<Field> Prune(std::span<const Field> fields, const std::set<int>& ids);

// Visits fields at every depth, parents first.
void ForEachField(std::span<const Field> fields, const std::function<void(const Field&)>& visit);

void EditEachField(std::span<Field> fields, const std::function<void(Field&)>& edit);

// Reads "decimal(9, 2)".
std::optional<Type> ParseDecimalType(std::string_view text);

// Gives every field that has no id one above `last_id`, and above the others'.
void AssignIds(std::span<Field> fields, int& last_id);

// Makes the columns at `positions` the primary key. They need their ids first.
void SetPrimaryKey(Schema& schema, std::span<const size_t> positions);

// Refuses a column that cannot identify rows.
void CheckKeyType(const Field& field);

// Refuses what no table may have: no columns, repeated or reserved names, untyped columns.
void CheckSchema(const Schema& schema);

}  // namespace tarn::table
