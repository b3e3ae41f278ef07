#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn::avro {

// Avro's primitive and complex types.
enum class AvroKind : uint8_t {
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
  kEnclosing,  // A recursive reference to a record, from inside that record.
};

struct AvroSchema;
using AvroSchemaPtr = std::shared_ptr<const AvroSchema>;

// A record's field, a union's branch, or the item of an array or a map.
struct Child {
  AvroSchemaPtr schema;
  std::string name;   // Empty except for a record's field.
  int field_id = -1;  // Iceberg's "field-id", "element-id" or "value-id", or -1.
};

// One type in a parsed Avro schema, with the attributes that Iceberg adds.
struct AvroSchema {
  AvroKind kind = AvroKind::kNull;
  size_t fixed_bytes = 0;
  std::vector<Child> children;
  std::string logical_type;
  int precision = 0;  // A decimal's precision and scale.
  int scale = 0;
  std::optional<bool> adjusts_to_utc;  // Iceberg's "adjust-to-utc".
  std::map<std::string, std::string>
      attributes;                         // Kafka Connect's, such as "connect.name", as JSON.
  std::vector<std::string> symbols;       // An enum's symbols.
  const AvroSchema* enclosing = nullptr;  // For kEnclosing, the record that is referred to.
  int key_id = -1;                        // Iceberg's "key-id" of a map, or -1.
  // The number of types in this tree, with every named type expanded. The count bounds the work of
  // decoding one value.
  size_t nodes = 1;
};

// Returns the root type. Keep the root alive while any of its nested types is in use.
AvroSchemaPtr ParseSchema(std::string_view json);
// Returns the last of the schemas, each of which may use the names that earlier ones define.
AvroSchemaPtr ParseSchemas(std::span<const std::string> jsons);

}  // namespace tarn::avro
