#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace tarn::parquet {

// Any value of Thrift's compact protocol. It is written back as it was read, so a footer keeps the
// fields that we know nothing of.
struct Thrift {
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

  static Thrift Read(ByteReader& input, Type type);
  // Reads a struct up to the start of its field `id`'s value. False if it has no such field.
  static bool SkipTo(ByteReader& input, int id);
  void Write(std::string& out) const;

  // A struct's field, or null.
  Thrift* Find(int field_id);
  const Thrift* Find(int field_id) const;
  // Adds a field in its place, or replaces it.
  void Set(Thrift field);

  Type type = kStruct;
  int id = 0;  // within a struct
  int64_t number = 0;
  std::string bytes;
  Type element_type = kStop;
  std::vector<Thrift> children;
};

}  // namespace tarn::parquet
