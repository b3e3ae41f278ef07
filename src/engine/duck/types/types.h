#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

// Converts between a table's types and literals and DuckDB's types and values.
namespace tarn::duck {

LogicalType ToDuck(const table::Type& type);
Types ToDuck(std::span<const table::Field> fields);

// A field that can store every value of `type`. Fails, naming the column, if no table type can.
table::Field ToField(const std::string& name, const LogicalType& type);

// The type's name as Tarn's commands print it, as in "array<decimal(9,2)>".
std::string TypeName(const table::Type& type);

// `name` as a SQL identifier, quoted if necessary.
inline std::string SqlName(const std::string& name) { return dd::SQLIdentifier::ToString(name); }

// Sets one row of a flat vector of a primitive type.
void Store(Vector& vector, idx_t row, const table::Literal& literal);

// Like Store, for any type that DuckDB stores as an integer. The range is not checked.
void StoreInteger(Vector& vector, idx_t row, Int128 value);

Value ToValue(const table::Literal& literal, const LogicalType& type);

// Null if `value` is null or not of a primitive table type.
table::Literal ToLiteral(const Value& value);

// The field's initial or write default, as `which` says.
Value DefaultValue(const table::Field& field, table::Literal table::Field::* which);

inline Int128 ToInt128(dd::hugeint_t value) {
  return static_cast<Int128>(static_cast<UInt128>(value.upper) << 64 | value.lower);
}

}  // namespace tarn::duck
