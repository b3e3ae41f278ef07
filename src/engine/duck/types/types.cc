#include "engine/duck/types/types.h"

#include "base/error.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

using dd::PhysicalType;
using table::Field;
using table::Literal;
using table::Type;
using table::TypeId;

struct Primitive {
  TypeId ours;
  LogicalTypeId theirs;
  const char* name;
};

// The first row for each table type gives the DuckDB type that it is read as. Later rows give other
// DuckDB types that are stored as that table type.
constexpr Primitive kPrimitives[] = {
    {TypeId::kUnknown, LogicalTypeId::SQLNULL, "void"},
    {TypeId::kBoolean, LogicalTypeId::BOOLEAN, "boolean"},
    {TypeId::kInt, LogicalTypeId::INTEGER, "int"},
    {TypeId::kLong, LogicalTypeId::BIGINT, "bigint"},
    {TypeId::kFloat, LogicalTypeId::FLOAT, "float"},
    {TypeId::kDouble, LogicalTypeId::DOUBLE, "double"},
    {TypeId::kDate, LogicalTypeId::DATE, "date"},
    {TypeId::kTime, LogicalTypeId::TIME, "time"},
    {TypeId::kTimestamp, LogicalTypeId::TIMESTAMP, "timestamp"},
    {TypeId::kTimestampTz, LogicalTypeId::TIMESTAMP_TZ, "timestamptz"},
    {TypeId::kTimestampNs, LogicalTypeId::TIMESTAMP_NS, "timestamp_ns"},
    {TypeId::kTimestampTzNs, LogicalTypeId::TIMESTAMP_TZ_NS, "timestamptz_ns"},
    {TypeId::kString, LogicalTypeId::VARCHAR, "string"},
    {TypeId::kUuid, LogicalTypeId::UUID, "uuid"},
    {TypeId::kBinary, LogicalTypeId::BLOB, "binary"},
    {TypeId::kFixed, LogicalTypeId::BLOB, "binary"},
    {TypeId::kVariant, LogicalTypeId::VARIANT, "variant"},
    {TypeId::kInt, LogicalTypeId::TINYINT},
    {TypeId::kInt, LogicalTypeId::SMALLINT},
    {TypeId::kInt, LogicalTypeId::UTINYINT},
    {TypeId::kInt, LogicalTypeId::USMALLINT},
    {TypeId::kLong, LogicalTypeId::UINTEGER},
    {TypeId::kTimestamp, LogicalTypeId::TIMESTAMP_SEC},
    {TypeId::kTimestamp, LogicalTypeId::TIMESTAMP_MS},
    {TypeId::kString, LogicalTypeId::ENUM},
};

const Primitive& PrimitiveOf(TypeId id) {
  return *std::ranges::find(kPrimitives, id, &Primitive::ours);
}

Type FromDuck(const LogicalType& type, const std::string& column) {
  const auto part = [&](const std::string& name, const LogicalType& child, bool required = false) {
    return Field{.name = name, .type = FromDuck(child, column), .required = required};
  };
  if (IsVariant(type)) return {TypeId::kVariant};
  switch (type.id()) {
    case LogicalTypeId::DECIMAL:
      return {.id = TypeId::kDecimal,
              .width = dd::DecimalType::GetWidth(type),
              .scale = dd::DecimalType::GetScale(type)};
    case LogicalTypeId::UBIGINT:
      return {.id = TypeId::kDecimal, .width = 20, .scale = 0};
    case LogicalTypeId::HUGEINT:
    case LogicalTypeId::UHUGEINT:
      return {.id = TypeId::kDecimal, .width = 38, .scale = 0};
    case LogicalTypeId::LIST:
      return {.id = TypeId::kList, .children = {part("element", dd::ListType::GetChildType(type))}};
    case LogicalTypeId::ARRAY:
      return FromDuck(LogicalType::LIST(dd::ArrayType::GetChildType(type)), column);
    case LogicalTypeId::MAP:
      return {.id = TypeId::kMap,
              .children = {part("key", dd::MapType::KeyType(type), true),
                           part("value", dd::MapType::ValueType(type))}};
    case LogicalTypeId::STRUCT:
    case LogicalTypeId::TUPLE: {
      Type result{TypeId::kStruct};
      for (const auto& [name, child] : dd::StructType::GetChildTypes(type)) {
        result.children.push_back(part(
            name.empty() ? Format("col{}", result.children.size() + 1) : name.GetIdentifierName(),
            child));
      }
      return result;
    }
    default:
      for (const Primitive& primitive : kPrimitives) {
        if (primitive.theirs == type.id()) return {primitive.ours};
      }
      Fail(sqlstate::kUnsupported,
           "Column '{}' has the type {}, which a table cannot store. Cast it to another type.",
           column, type.ToString());
  }
}

template <typename T, typename From>
void Put(Vector& vector, idx_t row, const From& value) {
  FlatVector::GetDataMutableUnsafe<T>(vector)[row] = static_cast<T>(value);
}

}  // namespace

LogicalType ToDuck(const Type& type) {
  if (type.id == TypeId::kInt && type.width > 0)
    return type.width == 8 ? LogicalType::TINYINT : LogicalType::SMALLINT;
  switch (type.id) {
    case TypeId::kDecimal:
      return LogicalType::DECIMAL(type.width, type.scale);
    case TypeId::kVariant:
      return VariantType();
    case TypeId::kList:
      return LogicalType::LIST(ToDuck(type.children[0].type));
    case TypeId::kMap:
      return LogicalType::MAP(ToDuck(type.children[0].type), ToDuck(type.children[1].type));
    case TypeId::kStruct: {
      dd::child_list_t<LogicalType> children;
      for (const Field& child : type.children) {
        children.emplace_back(Identifier(child.name), ToDuck(child.type));
      }
      return LogicalType::STRUCT(std::move(children));
    }
    default:
      return PrimitiveOf(type.id).theirs;
  }
}

Types ToDuck(std::span<const Field> fields) {
  Types types;
  for (const Field& field : fields) types.push_back(ToDuck(field.type));
  return types;
}

Field ToField(const std::string& name, const LogicalType& type) {
  return {.name = name, .type = FromDuck(type, name)};
}

std::string TypeName(const Type& type) {
  if (type.id == TypeId::kDecimal) return Format("decimal({},{})", type.width, type.scale);
  if (type.id == TypeId::kInt && type.width > 0) return type.width == 8 ? "tinyint" : "smallint";
  if (!type.is_nested()) return PrimitiveOf(type.id).name;
  std::string parts;
  for (const Field& child : type.children) {
    if (!parts.empty()) parts += ",";
    if (type.id == TypeId::kStruct) parts += child.name + ":";
    parts += TypeName(child.type);
  }
  const char* collection = type.id == TypeId::kList ? "array" : "map";
  return Format("{}<{}>", type.id == TypeId::kStruct ? "struct" : collection, parts);
}

void StoreInteger(Vector& vector, idx_t row, Int128 value) {
  switch (vector.GetType().InternalType()) {
    case PhysicalType::BOOL:
      return Put<bool>(vector, row, value != 0);
    case PhysicalType::INT8:
      return Put<int8_t>(vector, row, value);
    case PhysicalType::INT16:
      return Put<int16_t>(vector, row, value);
    case PhysicalType::INT32:
      return Put<int32_t>(vector, row, value);
    case PhysicalType::INT64:
      return Put<int64_t>(vector, row, value);
    case PhysicalType::INT128:
      return Put<dd::hugeint_t>(
          vector, row,
          dd::hugeint_t(static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)));
    default:
      Fail(sqlstate::kCorrupt, "An integer is recorded for a column of type {}",
           vector.GetType().ToString());
  }
}

void Store(Vector& vector, idx_t row, const Literal& literal) {
  const LogicalType& type = vector.GetType();
  const auto* real = std::get_if<double>(&literal);
  const auto* bytes = std::get_if<std::string>(&literal);
  if (table::IsNull(literal)) {
    FlatVector::SetNull(vector, row, true);
  } else if (const auto* integer = std::get_if<Int128>(&literal)) {
    StoreInteger(vector, row, *integer);
  } else if (real != nullptr && type.id() == LogicalTypeId::FLOAT) {
    Put<float>(vector, row, *real);
  } else if (real != nullptr && type.id() == LogicalTypeId::DOUBLE) {
    Put<double>(vector, row, *real);
  } else if (bytes != nullptr && type.id() == LogicalTypeId::UUID && bytes->size() == 16) {
    Put<dd::hugeint_t>(vector, row, dd::UUID::FromBlob(dd::const_data_ptr_cast(bytes->data())));
  } else if (bytes != nullptr && type.InternalType() == PhysicalType::VARCHAR) {
    Put<string_t>(vector, row, dd::StringVector::AddStringOrBlob(vector, *bytes));
  } else {
    Fail(sqlstate::kCorrupt, "A value of the wrong type is recorded for a column of type {}",
         type.ToString());
  }
}

Value ToValue(const Literal& literal, const LogicalType& type) {
  if (table::IsNull(literal)) return Value(type);
  Vector vector(type, 1);
  FlatVector::SetSize(vector, 1);
  Store(vector, 0, literal);
  return vector.GetValue(0);
}

Literal ToLiteral(const Value& value) {
  if (value.IsNull()) return {};
  switch (value.type().InternalType()) {
    case PhysicalType::BOOL:
      return Int128{value.GetValueUnsafe<bool>() ? 1 : 0};
    case PhysicalType::INT8:
      return Int128{value.GetValueUnsafe<int8_t>()};
    case PhysicalType::INT16:
      return Int128{value.GetValueUnsafe<int16_t>()};
    case PhysicalType::INT32:
      return Int128{value.GetValueUnsafe<int32_t>()};
    case PhysicalType::INT64:
      return Int128{value.GetValueUnsafe<int64_t>()};
    case PhysicalType::FLOAT:
      return double{value.GetValueUnsafe<float>()};
    case PhysicalType::DOUBLE:
      return value.GetValueUnsafe<double>();
    case PhysicalType::VARCHAR:
      return dd::StringValue::Get(value);
    case PhysicalType::INT128: {
      const auto huge = value.GetValueUnsafe<dd::hugeint_t>();
      if (value.type().id() != LogicalTypeId::UUID) return ToInt128(huge);
      std::string bytes(16, '\0');
      dd::UUID::ToBlob(huge, dd::data_ptr_cast(bytes.data()));
      return bytes;
    }
    default:
      return {};
  }
}

Value DefaultValue(const Field& field, Literal Field::* which) {
  const LogicalType type = ToDuck(field.type);
  if (field.type.id != TypeId::kStruct || table::IsNull(field.*which)) {
    return ToValue(field.*which, type);
  }
  dd::vector<Value> children;
  for (const Field& child : field.type.children) children.push_back(DefaultValue(child, which));
  return Value::STRUCT(type, std::move(children));
}

}  // namespace tarn::duck
