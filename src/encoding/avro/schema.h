#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::avro {

enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion,
  kEnclosing,  // a record, within itself
};

struct Schema;
using SchemaPtr = std::shared_ptr<const Schema>;

// A record's field, a union's branch, or the item of an array or a map.
struct Child {
  SchemaPtr schema;
  std::string name;
  int field_id = -1;  // Iceberg's "field-id", "element-id" or "value-id"
};

struct Schema {
  Kind kind = Kind::kNull;
  size_t fixed_bytes = 0;
  std::vector<Child> children;
  std::string logical_type;
  int precision = 0;  // of a decimal
  int scale = 0;
  std::optional<bool> adjusts_to_utc;  // as Iceberg marks it
  std::vector<std::string> symbols;
  const Schema* enclosing = nullptr;
  int key_id = -1;   // a map's "key-id"
  size_t nodes = 1;  // with every named type written out, which bounds the work for one value
};

SchemaPtr ParseSchema(std::string_view json);

}  // namespace tarn::avro
