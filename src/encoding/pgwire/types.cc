#include "encoding/pgwire/types.h"

#include <algorithm>

namespace tarn::pgwire {
namespace {

// A result column gets the first type here that has the column's DataType id.
constexpr PgType kTypes[] = {
    {16, 1000, "bool", "boolean", 1, 'B', DataType::kBoolean},
    {21, 1005, "int2", "smallint", 2, 'N', DataType::kSmallInt},
    {23, 1007, "int4", "integer", 4, 'N', DataType::kInteger},
    {20, 1016, "int8", "bigint", 8, 'N', DataType::kBigInt},
    {700, 1021, "float4", "real", 4, 'N', DataType::kFloat},
    {701, 1022, "float8", "double precision", 8, 'N', DataType::kDouble},
    {1700, 1231, "numeric", "numeric", -1, 'N', DataType::kDecimal},
    {kTextOid, 1009, "text", "text", -1, 'S', DataType::kText},
    {17, 1001, "bytea", "bytea", -1, 'U', DataType::kBlob},
    {2950, 2951, "uuid", "uuid", 16, 'U', DataType::kUuid},
    {1082, 1182, "date", "date", 4, 'D', DataType::kDate},
    {1083, 1183, "time", "time without time zone", 8, 'D', DataType::kTime},
    {1114, 1115, "timestamp", "timestamp without time zone", 8, 'D', DataType::kTimestamp},
    {1184, 1185, "timestamptz", "timestamp with time zone", 8, 'D', DataType::kTimestampTz},
    {1186, 1187, "interval", "interval", 16, 'T', DataType::kInterval},
    {kJsonOid, 199, "json", "json", -1, 'U', DataType::kJson},
    // VARIANT is declared as an enum, which JDBC treats as a VARCHAR with its own type name.
    {kVariantOid, kVariantOid + 1, "VARIANT", "VARIANT", -1, 'E', DataType::kVariant},
    {kJsonbOid, 3807, "jsonb", "jsonb", -1, 'U', DataType::kJson},
    {1043, 1015, "varchar", "character varying", -1, 'S', DataType::kText},
    {1042, 1014, "bpchar", "character", -1, 'S', DataType::kText},
    {18, 1002, "char", "\"char\"", 1, 'Z', DataType::kText},
    {19, 1003, "name", "name", 256, 'S', DataType::kText},
    {kObjectOid, 1028, "oid", "oid", 4, 'N', DataType::kBigInt}};

bool IsNested(const DataType& type) { return type.id >= DataType::kList; }

}  // namespace

std::span<const PgType> PgTypes() { return kTypes; }

const PgType* FindType(Oid oid) {
  const PgType* found = std::ranges::find_if(
      kTypes, [&](const PgType& type) { return type.oid == oid || type.array_oid == oid; });
  return found == std::end(kTypes) ? nullptr : found;
}

bool IsSentAsJson(const DataType& type) {
  return type.id == DataType::kList ? IsNested(type.children.at(0)) : IsNested(type);
}

Oid OidOf(const DataType& type) {
  if (IsSentAsJson(type)) return kJsonOid;
  if (type.id == DataType::kList) return FindType(OidOf(type.children[0]))->array_oid;
  return type.id == DataType::kUnknown ? kTextOid
                                       : std::ranges::find(kTypes, type.id, &PgType::id)->oid;
}

int16_t SizeOf(Oid oid) {
  const PgType* type = FindType(oid);
  return type != nullptr && type->oid == oid ? type->size : int16_t{-1};
}

int32_t ModifierOf(const DataType& type) {
  if (type.id == DataType::kList && !IsSentAsJson(type)) return ModifierOf(type.children[0]);
  return type.precision > 0 ? (type.precision << 16 | type.scale) + 4 : -1;
}

DataType DataTypeOf(Oid oid) {
  const PgType* type = FindType(oid);
  if (type == nullptr) return {};
  if (type->oid == oid) return {type->id};
  return {.id = DataType::kList, .children = {{type->id}}};
}

}  // namespace tarn::pgwire
