#pragma once

#include <cstdint>
#include <span>

#include "tarn/datum.h"

// PostgreSQL's types, and which of them each of ours is to a client.
namespace tarn::pgwire {

using Oid = uint32_t;

constexpr Oid kTextOid = 25;
constexpr Oid kObjectOid = 26;
constexpr Oid kJsonOid = 114;
constexpr Oid kJsonbOid = 3802;
constexpr Oid kVariantOid = 16'384;

struct PgType {
  Oid oid;
  Oid array_oid;
  const char* name;
  const char* sql_name;
  int16_t size;  // -1 if it varies
  char category;
  DataType::Id id;
};

std::span<const PgType> PgTypes();

// Of the type, or of its arrays. Null if it is none of those.
const PgType* FindType(Oid oid);

// A list of scalars is an array. Anything else that is nested is JSON.
bool GoesAsJson(const DataType& type);
Oid OidOf(const DataType& type);
int16_t SizeOf(Oid oid);
// A decimal's precision and scale, as PostgreSQL packs them; otherwise -1.
int32_t ModifierOf(const DataType& type);

// Unknown for a type that is not in the table.
DataType DataTypeOf(Oid oid);

}  // namespace tarn::pgwire
