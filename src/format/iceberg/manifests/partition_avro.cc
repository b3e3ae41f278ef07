#include "format/iceberg/manifests/partition_avro.h"

#include <cctype>

#include "base/numbers.h"
#include "format/iceberg/manifests/avro_fields.h"
#include "format/iceberg/metadata/values.h"
#include "format/table/schema/literal_text.h"

namespace tarn::iceberg {
namespace {

using table::Literal;
using table::Type;
using table::TypeId;

int FixedBytes(const Type& type) {
  if (type.id != TypeId::kDecimal) return type.id == TypeId::kUuid ? 16 : type.width;
  return BytesOfDecimal(type.width);
}

std::string AvroName(const std::string& name) {
  std::string valid;
  for (const unsigned char c : name) {
    if (valid.empty() && std::isdigit(c) != 0) valid += '_';
    valid += c < 0x80 && (std::isalnum(c) != 0 || c == '_') ? std::string(1, static_cast<char>(c))
                                                            : Format("_x{:X}", c);
  }
  return valid;
}

Json AvroType(const table::PartitionField& field) {
  const Type& type = field.type;
  const auto timestamp = [](const char* unit, bool zoned) {
    return Json{{"type", "long"}, {"logicalType", unit}, {"adjust-to-utc", zoned}};
  };
  Json fixed = {{"type", "fixed"}, {"name", Format("f{}", field.id)}, {"size", FixedBytes(type)}};
  // clang-format off
  switch (type.id) {
    case TypeId::kBoolean: return "boolean";
    case TypeId::kInt: return "int";
    case TypeId::kLong: return "long";
    case TypeId::kFloat: return "float";
    case TypeId::kDouble: return "double";
    case TypeId::kString: return "string";
    case TypeId::kBinary: return "bytes";
    case TypeId::kFixed: return fixed;
    case TypeId::kDate: return {{"type", "int"}, {"logicalType", "date"}};
    case TypeId::kTime: return {{"type", "long"}, {"logicalType", "time-micros"}};
    case TypeId::kTimestamp: return timestamp("timestamp-micros", false);
    case TypeId::kTimestampTz: return timestamp("timestamp-micros", true);
    case TypeId::kTimestampNs: return timestamp("timestamp-nanos", false);
    case TypeId::kTimestampTzNs: return timestamp("timestamp-nanos", true);
    case TypeId::kUuid: fixed["logicalType"] = "uuid"; return fixed;
    case TypeId::kDecimal:
      fixed.update({{"logicalType", "decimal"}, {"precision", type.width}, {"scale", type.scale}});
      return fixed;
    default:
      Fail(sqlstate::kUnsupported, "The partition field '{}' has an unknown transform or type, so "
           "files partitioned by it cannot be changed", field.name);
  }
  // clang-format on
}

Literal ReadValue(avro::AvroDatum& field, const Type& type) {
  using enum avro::AvroKind;
  if (field.is_null()) return {};
  if (field.kind() == kFloat || field.kind() == kDouble) return field.Real();
  if (field.kind() != kBytes && field.kind() != kString && field.kind() != kFixed) {
    return Int128{field.Integer()};
  }
  const std::string_view bytes = field.Bytes();
  if (type.id == TypeId::kUnknown) return std::string(bytes);
  Literal value = type.id == TypeId::kUuid && bytes.size() != 16
                      ? table::ParseLiteral(bytes, type).value_or(Literal())
                      : ValueFromBytes(bytes, type);
  if (table::IsNull(value)) Fail(sqlstate::kCorrupt, "a partition value is not of its type");
  return value;
}

void WriteValue(const Literal& value, const Type& type, avro::AvroEncoder& out) {
  if (type.id == TypeId::kDecimal) {
    std::string bytes;
    AppendBig(bytes, std::get<Int128>(value), FixedBytes(type));
    out.Fixed(bytes);
  } else if (type.id == TypeId::kString || type.id == TypeId::kBinary) {
    out.Bytes(std::get<std::string>(value));
  } else if (type.id == TypeId::kBoolean || !std::holds_alternative<Int128>(value)) {
    out.Fixed(ValueToBytes(value, type));
  } else {
    out.Long(static_cast<int64_t>(std::get<Int128>(value)));
  }
}

}  // namespace

Json PartitionAvroSchema(const table::PartitionSpec& spec) {
  std::vector<Json> fields;
  for (const table::PartitionField& field : spec.fields) {
    fields.push_back(OptionalField(field.id, AvroName(field.name), AvroType(field)));
  }
  return RecordType("r102", fields);
}

table::Partition ReadPartition(avro::AvroDatum& record, const table::PartitionSpec& spec) {
  table::Partition partition;
  record.AllFields([&](int, avro::AvroDatum& field) {
    const size_t i = partition.size();
    partition.push_back(ReadValue(field, i < spec.fields.size() ? spec.fields[i].type : Type()));
  });
  if (partition.size() != spec.fields.size()) {
    Fail(sqlstate::kCorrupt, "its partitions do not have the fields of spec {}", spec.id);
  }
  return partition;
}

void WritePartition(const table::Partition& partition, const table::PartitionSpec& spec,
                    avro::AvroEncoder& out) {
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    if (out.Present(!table::IsNull(partition.at(i)))) {
      WriteValue(partition[i], spec.fields[i].type, out);
    }
  }
}

}  // namespace tarn::iceberg
