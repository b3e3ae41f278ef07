#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace tarn::parquet {

// A value in Thrift's compact protocol, decoded without a schema. A value is written back as it was
// read, so an edited footer keeps the fields that Tarn does not know.
struct Thrift {
  // The compact protocol's type codes. A boolean field's value is part of its type.
  enum Type : uint8_t {
    kStop,
    kTrue,
    kFalse,
    kByte,
    kI16,
    kI32,
    kI64,
    kDouble,
    kBinary,
    kList,
    kSet,
    kMap,
    kStruct,
  };

  // These make a struct's field with the given id, or a list's element, whose id is ignored. A
  // struct's fields must be in order of id.
  static Thrift Bool(int id, bool value) { return {.type = value ? kTrue : kFalse, .id = id}; }
  static Thrift I32(int id, int64_t number) { return {.type = kI32, .id = id, .number = number}; }
  static Thrift I64(int id, int64_t number) { return {.type = kI64, .id = id, .number = number}; }
  static Thrift Binary(int id, std::string bytes) {
    return {.type = kBinary, .id = id, .bytes = std::move(bytes)};
  }
  static Thrift List(int id, Type element_type, std::vector<Thrift> elements) {
    return {.type = kList, .id = id, .element_type = element_type, .children = std::move(elements)};
  }
  static Thrift Struct(int id, std::vector<Thrift> fields) {
    return {.id = id, .children = std::move(fields)};
  }

  static Thrift Read(ByteReader& input, Type type);
  // Advances through a struct to the value of its field `id`. False if there is no such field.
  static bool SkipTo(ByteReader& input, int id);
  void Write(std::string& out) const;

  // A struct's field, or null.
  Thrift* Find(int field_id);
  const Thrift* Find(int field_id) const;
  // Adds a field to a struct, in order of id, and replaces any field that has the same id.
  void Set(Thrift field);

  Type type = kStruct;
  int id = 0;                    // The field id, if this value is a struct's field.
  int64_t number = 0;            // For kI16, kI32 and kI64.
  std::string bytes;             // For kByte, kDouble and kBinary.
  Type element_type = kStop;     // For kList and kSet.
  std::vector<Thrift> children;  // A struct's fields, or the elements of a list or a set.
};

}  // namespace tarn::parquet
