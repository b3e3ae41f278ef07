#include "engine/files/avro/values.h"

#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "encoding/variant/builder.h"
#include "engine/duck/io/avro_vectors.h"
#include "engine/duck/types/list_filler.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/primitives.h"
#include "engine/duck/variant/vectors.h"
#include "format/table/schema/literal_text.h"

namespace tarn::files {
namespace {

using avro::AvroKind;
using table::Type;
using table::TypeId;

constexpr size_t kDurationBytes = 12;

bool IsDuration(const avro::AvroSchema& schema) {
  return schema.logical_type == "duration" && schema.fixed_bytes == kDurationBytes;
}

bool IsDecimal(const avro::AvroSchema& schema) {
  return (schema.kind == AvroKind::kBytes || schema.kind == AvroKind::kFixed) &&
         schema.logical_type == "decimal" && schema.precision >= 1 && schema.scale >= 0 &&
         schema.scale <= schema.precision;
}

bool IsBigDecimal(const avro::AvroSchema& schema) {
  return schema.kind == AvroKind::kBytes && schema.logical_type == "big-decimal";
}

// As the specification says, a logical type that does not suit its base type is ignored.
Type PrimitiveType(const avro::AvroSchema& schema) {
  std::string_view logical = schema.logical_type;
  if (IsDecimal(schema) && schema.precision <= 38)
    return {TypeId::kDecimal, schema.precision, schema.scale};
  if (IsDecimal(schema) || IsBigDecimal(schema)) return {TypeId::kString};
  if (logical == "uuid" && (schema.kind == AvroKind::kString || schema.fixed_bytes == 16))
    return {TypeId::kUuid};
  switch (schema.kind) {
    case AvroKind::kBoolean:
      return {TypeId::kBoolean};
    case AvroKind::kInt:
      return {logical == "date"          ? TypeId::kDate
              : logical == "time-millis" ? TypeId::kTime
                                         : TypeId::kInt};
    case AvroKind::kLong: {
      const bool is_local = logical.starts_with("local-") || schema.adjusts_to_utc == false;
      if (logical.starts_with("local-")) logical.remove_prefix(strlen("local-"));
      if (logical == "timestamp-nanos")
        return {is_local ? TypeId::kTimestampNs : TypeId::kTimestampTzNs};
      if (logical == "timestamp-millis" || logical == "timestamp-micros")
        return {is_local ? TypeId::kTimestamp : TypeId::kTimestampTz};
      return {logical == "time-micros" ? TypeId::kTime : TypeId::kLong};
    }
    case AvroKind::kFloat:
      return {TypeId::kFloat};
    case AvroKind::kDouble:
      return {TypeId::kDouble};
    case AvroKind::kString:
    case AvroKind::kEnum:
      return {TypeId::kString};
    case AvroKind::kNull:
      return {};
    default:
      return {TypeId::kBinary};
  }
}

// An int or a long in the units of `type`. Fails if the value is out of the type's range.
int64_t Units(avro::AvroDatum& datum, TypeId type) {
  const bool is_millis = type >= TypeId::kTime && datum.schema().logical_type.ends_with("-millis");
  const Int128 units = Int128{datum.Integer()} * (is_millis ? 1000 : 1);
  const bool fits = type == TypeId::kTime  ? units >= 0 && units < kNanosPerDay / kNanosPerMicro
                    : type == TypeId::kInt ? units >= INT32_MIN && units <= INT32_MAX
                    : type == TypeId::kDate
                        ? units > -INT32_MAX && units < INT32_MAX
                        : type <= TypeId::kLong || (units > -INT64_MAX && units < INT64_MAX);
  if (!fits)
    Fail(sqlstate::kOverflow, "{} is out of the range of the type {}", units,
         duck::TypeName({type}));
  return static_cast<int64_t>(units);
}

// The text of an enum, or of a decimal that no DECIMAL type holds.
std::string TextOf(avro::AvroDatum& datum) {
  const avro::AvroSchema& schema = datum.schema();
  if (schema.kind == AvroKind::kEnum) return std::string(datum.Symbol());
  if (IsDecimal(schema)) return FormatBigDecimal(datum.Bytes(), schema.scale);
  ByteReader parts(datum.Bytes());
  const std::string_view unscaled = avro::ReadBytes(parts);
  return FormatBigDecimal(unscaled, avro::ReadLong(parts));
}

void WritePrimitive(avro::AvroDatum& datum, const Type& type, Vector& vector, idx_t row) {
  const AvroKind kind = datum.kind();
  if (kind == AvroKind::kInt || kind == AvroKind::kLong)
    return duck::StoreInteger(vector, row, Units(datum, type.id));
  if (type.id == TypeId::kString && kind != AvroKind::kString)
    return duck::Store(vector, row, TextOf(datum));
  if (type.id != TypeId::kUuid || kind != AvroKind::kString)
    return duck::StoreAvro(datum, vector, row);
  const std::string_view text = datum.Bytes();
  const auto uuid = table::ParseLiteral(text, type);
  if (!uuid) Fail(sqlstate::kBadCast, "'{}' is not a UUID", Excerpt(text));
  duck::Store(vector, row, *uuid);
}

void Encode(avro::AvroDatum& datum, variant::Builder& out) {
  const variant::Builder::Mark mark = out.Begin();
  const auto member = [&](std::string_view key, avro::AvroDatum& value) {
    out.Key(variant::CheckedText(key));
    Encode(value, out);
  };
  if (datum.is_null()) return out.Null();
  if (datum.kind() == AvroKind::kArray) {
    datum.Items([&](avro::AvroDatum& item) {
      out.Element();
      Encode(item, out);
    });
    return out.EndArray(mark);
  }
  if (datum.kind() == AvroKind::kMap) {
    datum.Entries(member);
  } else if (datum.kind() == AvroKind::kRecord) {
    auto field = datum.schema().children.begin();
    datum.AllFields([&](int, avro::AvroDatum& value) { member(field++->name, value); });
  } else {
    const Type type = PrimitiveType(datum.schema());
    Vector one = duck::NewVector(duck::ToDuck(type), 1);
    WritePrimitive(datum, type, one, 0);
    return duck::PrimitiveReader(one).Encode(0, out);
  }
  if (const auto repeated = out.EndObject(mark))
    Fail(sqlstate::kBadFile, "the key '{}' is given twice", Excerpt(*repeated));
}

void WriteCollection(avro::AvroDatum& datum, const Type& type, Vector& vector, idx_t row) {
  duck::ListFiller list(vector, row);
  if (type.id == TypeId::kList) {
    return datum.Items([&](avro::AvroDatum& item) {
      const idx_t position = list.Add();
      WriteAvro(item, type.children[0].type, list.elements(), position);
    });
  }
  std::set<std::string_view> keys;
  datum.Entries([&](std::string_view key, avro::AvroDatum& value) {
    if (!keys.insert(key).second || !IsUtf8(key))
      Fail(sqlstate::kBadFile, "the key '{}' is given twice, or is not UTF-8", Excerpt(key));
    const idx_t position = list.Add();
    duck::Store(list.keys(), position, std::string(key));
    WriteAvro(value, type.children[1].type, list.values(), position);
  });
}

}  // namespace

Type TypeOfAvro(const avro::AvroSchema& schema) {
  std::vector<table::Field> children;
  for (const avro::Child& child : schema.children)
    children.push_back({0, child.name, TypeOfAvro(*child.schema)});
  switch (schema.kind) {
    case AvroKind::kUnion:
      std::erase_if(children,
                    [](const table::Field& branch) { return branch.type.id == TypeId::kUnknown; });
      return children.empty()       ? Type()
             : children.size() == 1 ? children[0].type
                                    : Type{TypeId::kVariant};
    case AvroKind::kRecord:
      return children.empty() ? Type{TypeId::kVariant}
                              : Type{.id = TypeId::kStruct, .children = std::move(children)};
    case AvroKind::kArray:
      return {.id = TypeId::kList, .children = {{0, "element", children[0].type}}};
    case AvroKind::kMap:
      return {.id = TypeId::kMap,
              .children = {{0, "key", {TypeId::kString}}, {0, "value", children[0].type}}};
    case AvroKind::kEnclosing:
      return {TypeId::kVariant};
    default:
      if (!IsDuration(schema)) return PrimitiveType(schema);
      return {.id = TypeId::kStruct,
              .children = {{0, "months", {TypeId::kLong}},
                           {0, "days", {TypeId::kLong}},
                           {0, "millis", {TypeId::kLong}}}};
  }
}

void WriteAvro(avro::AvroDatum& datum, const Type& type, Vector& vector, idx_t row) {
  if (datum.is_null()) return FlatVector::SetNull(vector, row, true);
  if (type.id == TypeId::kVariant) {
    thread_local variant::Builder builder;
    builder.Start();
    Encode(datum, builder);
    FlatVector::GetDataMutable<string_t>(vector)[row] =
        duck::AddVariant(vector, builder.Finish(), builder.bytes());
  } else if (type.id == TypeId::kStruct && datum.kind() == AvroKind::kFixed) {
    ByteReader parts(datum.Bytes());
    for (Vector& part : dd::StructVector::GetEntries(vector))
      duck::StoreInteger(part, row, parts.Little<uint32_t>());
  } else if (type.id == TypeId::kStruct) {
    auto& entries = dd::StructVector::GetEntries(vector);
    size_t i = 0;
    datum.AllFields([&](int, avro::AvroDatum& field) {
      WriteAvro(field, type.children[i].type, entries[i], row);
      ++i;
    });
  } else if (type.is_nested()) {
    WriteCollection(datum, type, vector, row);
  } else {
    WritePrimitive(datum, type, vector, row);
  }
}

AvroColumns::AvroColumns(const avro::AvroSchema& schema) {
  const Type type = TypeOfAvro(schema);
  is_record = type.id == TypeId::kStruct && schema.kind == AvroKind::kRecord;
  fields = is_record ? type.children : std::vector<table::Field>{{0, "value", type}};
}

void AvroColumns::Write(avro::AvroDatum& datum, std::span<Vector* const> columns, idx_t row) const {
  size_t i = 0;
  const auto write = [&](int, avro::AvroDatum& value) {
    columns[i] != nullptr ? WriteAvro(value, fields[i].type, *columns[i], row) : value.Skip();
    ++i;
  };
  is_record ? datum.AllFields(write) : write(0, datum);
}

}  // namespace tarn::files
