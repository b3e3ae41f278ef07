#pragma once

#include <string_view>

#include "base/json.h"

// Builds the parts of the Avro schemas of manifests and manifest lists, which carry field ids.
namespace tarn::iceberg {

inline Json RequiredField(int id, std::string_view name, const Json& type) {
  return {{"name", name}, {"type", type}, {"field-id", id}};
}

inline Json OptionalField(int id, std::string_view name, const Json& type) {
  Json field = RequiredField(id, name, Json::array({"null", type}));
  field["default"] = nullptr;
  return field;
}

inline Json RecordType(std::string_view name, const std::vector<Json>& fields) {
  return {{"type", "record"}, {"name", name}, {"fields", fields}};
}

inline Json ListType(int element_id, const Json& element) {
  return {{"type", "array"}, {"items", element}, {"element-id", element_id}};
}

// A map with int keys. The value's field id is `key_id` + 1.
inline Json MapType(int key_id, const Json& value) {
  const Json entry =
      RecordType(Format("k{}_v{}", key_id, key_id + 1),
                 {RequiredField(key_id, "key", "int"), RequiredField(key_id + 1, "value", value)});
  return {{"type", "array"}, {"logicalType", "map"}, {"items", entry}};
}

}  // namespace tarn::iceberg
