#pragma once

#include <cstdint>
#include <span>

#include "tarn/datum.h"

// Maps between Tarn's types and the PostgreSQL types that clients see.
namespace tarn::pgwire {

using Oid = uint32_t;

constexpr Oid kTextOid = 25;
constexpr Oid kObjectOid = 26;
constexpr Oid kJsonOid = 114;
constexpr Oid kJsonbOid = 3802;
constexpr Oid kVariantOid = 16'384;

// A PostgreSQL type, as pg_type describes it, and the Tarn type that it maps to.
struct PgType {
  Oid oid;
  Oid array_oid;
  const char* name;
  const char* sql_name;
  int16_t size;   // In bytes, or -1 if the size varies.
  char category;  // As in pg_type.typcategory.
  DataType::Id id;
};

std::span<const PgType> PgTypes();

// The type whose `oid` or `array_oid` is `oid`, or null.
const PgType* FindType(Oid oid);

// Whether a type is sent as JSON. Every nested type is, except that a list of scalars is sent as an
// array.
bool IsSentAsJson(const DataType& type);
Oid OidOf(const DataType& type);
// The size of a type's values in bytes, or -1 if the size varies or the type is unknown.
int16_t SizeOf(Oid oid);
// The type modifier (typmod), which encodes a decimal's precision and scale. -1 for other types.
int32_t ModifierOf(const DataType& type);

// Returns DataType::kUnknown for an OID that is not among PgTypes().
DataType DataTypeOf(Oid oid);

}  // namespace tarn::pgwire
