#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "avro/encoding.h"

// Avro object container files.
namespace tarn::avro {

using Metadata = std::map<std::string, std::string>;

// Holds one block at a time. Reads the codecs null, deflate, snappy and zstandard.
class ContainerReader {
 public:
  using Read = std::function<std::string(uint64_t offset, uint64_t count)>;

  ContainerReader(uint64_t file_bytes, Read read);
  ContainerReader(const ContainerReader&) = delete;
  ContainerReader& operator=(const ContainerReader&) = delete;

  const Schema& schema() const { return *schema_; }

  // The next value, which must be consumed before this is called again; nothing at the end.
  std::optional<Datum> Next();

 private:
  void ReadHeader(std::string_view prefix);
  void ReadBlock();

  uint64_t file_bytes_;
  Read read_;
  uint64_t offset_ = 0;
  SchemaPtr schema_;
  std::string codec_;
  std::string sync_;
  std::string block_;
  ByteReader values_{{}};
  uint64_t values_left_ = 0;
};

// Calls `visit` on each value in `file`, which must consume it.
void ReadContainer(std::string_view file, const std::function<void(Datum&)>& visit);

// A deflated file of `count` values; encode(i, encoder) writes the i-th.
std::string WriteContainer(const std::string& schema, Metadata metadata, size_t count,
                           const std::function<void(size_t, Encoder&)>& encode);

}  // namespace tarn::avro
