#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/schema/schema.h"

// Our types and values as DuckDB's, and back.
namespace tarn::duck {

LogicalType ToDuck(const table::Type& type);
Types ToDuck(std::span<const table::Field> fields);

// The field that stores every value of `type`. Fails, naming the column, if there is none.
table::Field ToField(const std::string& name, const LogicalType& type);

// As our commands spell it, as in "array<decimal(9,2)>".
std::string TypeName(const table::Type& type);

// A name as a statement must spell it, in quotes if it needs them.
inline std::string SqlName(const std::string& name) { return dd::SQLIdentifier::ToString(name); }

// Sets one row of a flat vector of a primitive type.
void Store(Vector& vector, idx_t row, const table::Literal& literal);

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
