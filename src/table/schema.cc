#include "table/schema.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::table {
namespace {

void CheckFields(std::span<const Field> fields, const std::string& parent, int depth) {
  if (depth > limits::kTypeDepth) {
    Fail(sqlstate::kLimit, "Column '{}' nests deeper than {} levels", Excerpt(parent),
         limits::kTypeDepth);
  }
  std::set<std::string> seen;
  for (const Field& field : fields) {
    const std::string path = parent.empty() ? field.name : parent + "." + field.name;
    if (field.name.empty()) Fail(sqlstate::kBadName, "Every column and field needs a name");
    if (!seen.insert(Lower(field.name)).second) {
      Fail(sqlstate::kDuplicateColumn, "Column '{}' is given twice", path);
    }
    if (field.type.id == TypeId::kUnknown ||
        (field.type.is_nested() && field.type.children.empty())) {
      Fail(sqlstate::kTypeMismatch, "Column '{}' has no type. Give it one with CAST.", path);
    }
    CheckFields(field.type.children, path, depth + 1);
  }
}

template <typename T>
std::optional<Literal> Wrap(const std::optional<T>& value) {
  if (!value) return std::nullopt;
  if constexpr (std::is_floating_point_v<T>) {
    return Literal(double{*value});
  } else if constexpr (std::is_same_v<T, std::string>) {
    return Literal(*value);
  } else {
    return Literal(Int128{*value});
  }
}

std::optional<Literal> InUnits(Int128 nanos, int64_t nanos_per_unit) {
  const Int128 units = nanos / nanos_per_unit;
  constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();
  if (units * nanos_per_unit != nanos || units >= kInfinity || units <= -kInfinity) {
    return std::nullopt;
  }
  return Literal(units);
}

std::optional<Literal> ParseMomentAs(std::string_view text, TypeId id) {
  const auto moment = ParseMoment(text);
  const bool zoned = id == TypeId::kTimestampTz || id == TypeId::kTimestampTzNs;
  if (!moment || (moment->has_offset && !zoned)) return std::nullopt;
  if (id == TypeId::kDate) return InUnits(moment->nanos, kNanosPerDay);
  const bool micros = id == TypeId::kTimestamp || id == TypeId::kTimestampTz;
  return InUnits(moment->nanos, micros ? kNanosPerMicro : 1);
}

}  // namespace

std::vector<std::string> Names(std::span<const Field> fields) {
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

std::optional<size_t> FindField(std::span<const Field> fields, std::string_view name) {
  return FindName(Names(fields), name);
}

size_t GetField(std::span<const Field> fields, std::string_view name, std::string_view owner) {
  if (const auto position = FindField(fields, name)) return *position;
  Fail(sqlstate::kNoColumn, "There is no column '{}' in {}.{}", name, owner,
       Suggest(Names(fields), name));
}

void ForEachField(std::span<const Field> fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    visit(field);
    ForEachField(field.type.children, visit);
  }
}

void AssignIds(std::span<Field> fields, int& last_id) {
  for (Field& field : fields) {
    if (field.id == 0) field.id = ++last_id;
  }
  for (Field& field : fields) AssignIds(field.type.children, last_id);
}

void SetPrimaryKey(Schema& schema, std::span<const size_t> positions) {
  schema.key_ids.clear();
  for (const size_t position : positions) {
    Field& field = schema.fields[position];
    CheckKeyType(field);
    if (std::ranges::count(schema.key_ids, field.id) > 0) {
      Fail(sqlstate::kDuplicateColumn, "Key column '{}' is given twice", field.name);
    }
    field.required = true;
    schema.key_ids.push_back(field.id);
  }
}

void CheckKeyType(const Field& field) {
  if (field.type.is_nested() || field.type.is_float()) {
    Fail(sqlstate::kTypeMismatch,
         "Column '{}' cannot be a key, because it is {}. Cast it to an exact, plain type.",
         field.name, field.type.is_float() ? "floating-point" : "nested");
  }
}

void CheckSchema(const Schema& schema) {
  if (schema.fields.empty()) Fail(sqlstate::kBadStatement, "A table needs at least one column");
  CheckFields(schema.fields, "", 1);
}

std::optional<Literal> ParseLiteral(std::string_view text, const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return Wrap(ParseBoolean(text));
    case TypeId::kInt: {
      const auto value = ParseInteger(text);
      return value && std::in_range<int32_t>(*value) ? Wrap(value) : std::nullopt;
    }
    case TypeId::kLong:
      return Wrap(ParseInteger(text));
    case TypeId::kFloat:
      return Wrap(ParseFloat<float>(text));
    case TypeId::kDouble:
      return Wrap(ParseFloat<double>(text));
    case TypeId::kDecimal:
      return Wrap(ParseDecimal(text, type.width, type.scale));
    case TypeId::kTime: {
      const auto nanos = ParseTimeOfDay(text);
      return nanos ? InUnits(*nanos, kNanosPerMicro) : std::nullopt;
    }
    case TypeId::kDate:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
    case TypeId::kTimestampNs:
    case TypeId::kTimestampTzNs:
      return ParseMomentAs(text, type.id);
    case TypeId::kUuid: {
      std::string digits(text);
      std::erase(digits, '-');
      return digits.size() == 32 ? Wrap(FromHex(digits)) : std::nullopt;
    }
    case TypeId::kString:
    case TypeId::kFixed:
    case TypeId::kBinary:
      return Literal(std::string(text));
    default:
      return std::nullopt;
  }
}

}  // namespace tarn::table
