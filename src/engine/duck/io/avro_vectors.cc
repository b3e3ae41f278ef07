#include "engine/duck/io/avro_vectors.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/types/list_filler.h"
#include "engine/duck/types/types.h"

namespace tarn::duck {
namespace {

using avro::AvroKind;
using Definition = dd::MultiFileColumnDefinition;

const avro::AvroSchema& WithoutNull(const avro::Child& field) {
  const avro::AvroSchema& schema = *field.schema;
  if (schema.kind != AvroKind::kUnion) return schema;
  const auto& branches = schema.children;
  for (size_t i = 0; i < 2 && branches.size() == 2; ++i) {
    if (branches[i].schema->kind == AvroKind::kNull) return *branches[1 - i].schema;
  }
  Fail(sqlstate::kUnsupported, "the field '{}' is a union of several types", Excerpt(field.name));
}

LogicalType PrimitiveType(const avro::AvroSchema& schema, const std::string& name) {
  const std::string& logical = schema.logical_type;
  const bool is_bytes = schema.kind == AvroKind::kBytes || schema.kind == AvroKind::kFixed;
  if (is_bytes && logical == "decimal" && schema.precision >= 1 && schema.precision <= 38 &&
      schema.scale >= 0 && schema.scale <= schema.precision) {
    return LogicalType::DECIMAL(schema.precision, schema.scale);
  }
  if (schema.fixed_bytes == 16 && logical == "uuid") return LogicalType::UUID;
  if (schema.kind == AvroKind::kInt && logical == "date") return LogicalType::DATE;
  if (schema.kind == AvroKind::kLong) {
    const bool utc = schema.adjusts_to_utc == true;
    if (logical == "time-micros") return LogicalType::TIME;
    if (logical == "timestamp-micros")
      return utc ? LogicalType::TIMESTAMP_TZ : LogicalType::TIMESTAMP;
    if (logical == "timestamp-nanos")
      return utc ? LogicalTypeId::TIMESTAMP_TZ_NS : LogicalTypeId::TIMESTAMP_NS;
  }
  static const std::map<AvroKind, LogicalTypeId> kPlain = {
      {AvroKind::kNull, LogicalTypeId::INTEGER},  {AvroKind::kBoolean, LogicalTypeId::BOOLEAN},
      {AvroKind::kInt, LogicalTypeId::INTEGER},   {AvroKind::kLong, LogicalTypeId::BIGINT},
      {AvroKind::kFloat, LogicalTypeId::FLOAT},   {AvroKind::kDouble, LogicalTypeId::DOUBLE},
      {AvroKind::kBytes, LogicalTypeId::BLOB},    {AvroKind::kFixed, LogicalTypeId::BLOB},
      {AvroKind::kString, LogicalTypeId::VARCHAR}};
  const auto plain = kPlain.find(schema.kind);
  if (plain == kPlain.end() || (!logical.empty() && schema.kind != AvroKind::kString)) {
    Fail(sqlstate::kUnsupported, "the field '{}' has an Avro type that tables do not use",
         Excerpt(name));
  }
  return plain->second;
}

void StoreBytes(std::string_view bytes, Vector& vector, idx_t row) {
  const LogicalType& type = vector.GetType();
  if (type.id() == LogicalTypeId::DECIMAL) {
    const Int128 value = FromBig(bytes);
    const Int128 limit = PowerOfTen(dd::DecimalType::GetWidth(type));
    if (value >= limit || value <= -limit)
      Fail(sqlstate::kCorrupt, "a decimal has too many digits");
    StoreInteger(vector, row, value);
  } else if (type.id() == LogicalTypeId::UUID) {
    Store(vector, row, std::string(bytes));
  } else {
    if (type.id() == LogicalTypeId::VARCHAR && !IsUtf8(bytes)) {
      Fail(sqlstate::kCorrupt, "a string is not UTF-8");
    }
    FlatVector::GetDataMutable<string_t>(vector)[row] =
        dd::StringVector::AddStringOrBlob(vector, bytes.data(), bytes.size());
  }
}

void StoreCollection(avro::AvroDatum& datum, Vector& vector, idx_t row) {
  ListFiller list(vector, row);
  if (datum.kind() == AvroKind::kArray) {
    return datum.Items([&](avro::AvroDatum& item) {
      const idx_t position = list.Add();
      StoreAvro(item, list.elements(), position);
    });
  }
  datum.Entries([&](std::string_view key, avro::AvroDatum& value) {
    const idx_t position = list.Add();
    StoreBytes(key, list.keys(), position);
    StoreAvro(value, list.values(), position);
  });
}

}  // namespace

Definition DefineAvroColumn(const avro::Child& field) {
  const avro::AvroSchema& schema = WithoutNull(field);
  Definition column(field.name, LogicalType::INVALID);
  if (field.field_id >= 0) column.identifier = Value::INTEGER(field.field_id);
  if (schema.kind == AvroKind::kRecord && !schema.children.empty()) {
    dd::child_list_t<LogicalType> types;
    for (const avro::Child& child : schema.children) {
      const Definition& inner = column.children.emplace_back(DefineAvroColumn(child));
      types.emplace_back(inner.name, inner.type);
    }
    column.type = LogicalType::STRUCT(std::move(types));
    return column;
  }
  if (schema.kind != AvroKind::kArray && schema.kind != AvroKind::kMap) {
    column.type = PrimitiveType(schema, field.name);
    return column;
  }
  Definition item = DefineAvroColumn(schema.children[0]);
  if (schema.kind == AvroKind::kMap) {
    const auto text = std::make_shared<avro::AvroSchema>(avro::AvroSchema{AvroKind::kString});
    column.children = {DefineAvroColumn({text, "key", schema.key_id}), item};
  } else if (schema.logical_type == "map" && item.type.id() == LogicalTypeId::STRUCT &&
             item.children.size() == 2) {
    column.children = item.children;
  } else {
    item.name = "element";
    column.children = {item};
    column.type = LogicalType::LIST(item.type);
    return column;
  }
  // As in Parquet, a map's one child is its entry.
  column.children[0].name = "key";
  column.children[1].name = "value";
  column.type = LogicalType::MAP(column.children[0].type, column.children[1].type);
  Definition entry("key_value", dd::ListType::GetChildType(column.type));
  entry.children = column.children;
  column.children = {entry};
  return column;
}

void StoreAvro(avro::AvroDatum& datum, Vector& vector, idx_t row) {
  switch (datum.kind()) {
    case AvroKind::kNull:
      return FlatVector::SetNull(vector, row, true);
    case AvroKind::kFloat:
    case AvroKind::kDouble:
      return Store(vector, row, datum.Real());
    case AvroKind::kBytes:
    case AvroKind::kString:
    case AvroKind::kFixed:
      return StoreBytes(datum.Bytes(), vector, row);
    case AvroKind::kArray:
    case AvroKind::kMap:
      return StoreCollection(datum, vector, row);
    case AvroKind::kRecord: {
      auto child = dd::StructVector::GetEntries(vector).begin();
      return datum.AllFields([&](int, avro::AvroDatum& field) { StoreAvro(field, *child++, row); });
    }
    default:
      return StoreInteger(vector, row, datum.Integer());
  }
}

}  // namespace tarn::duck
