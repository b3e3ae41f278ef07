#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "encoding/avro/encoding.h"

// Avro object container files.
namespace tarn::avro {

using Metadata = std::map<std::string, std::string>;

struct Block {
  uint64_t count;
  std::string stored;  // still compressed
};

class ContainerReader;

class BlockValues {
 public:
  BlockValues(const ContainerReader& container, const Block& block);
  BlockValues(const BlockValues&) = delete;
  BlockValues& operator=(const BlockValues&) = delete;

  // As ContainerReader::Next.
  std::optional<Datum> Next();

 private:
  const Schema& schema_;
  std::string bytes_;
  ByteReader values_;
  uint64_t left_;
};

// Holds one block at a time.
class ContainerReader {
 public:
  using Read = std::function<std::string(uint64_t offset, uint64_t count)>;

  ContainerReader(uint64_t file_bytes, Read read);
  ContainerReader(const ContainerReader&) = delete;
  ContainerReader& operator=(const ContainerReader&) = delete;

  const Schema& schema() const { return *schema_; }
  const Metadata& metadata() const { return metadata_; }

  // The next value, which must be consumed before this is called again; nothing at the end.
  std::optional<Datum> Next();

  // In the place of Next, for blocks that are decoded elsewhere.
  std::optional<Block> NextBlock();

 private:
  friend class BlockValues;

  void ReadHeader(std::string_view prefix);

  uint64_t file_bytes_;
  Read read_;
  uint64_t offset_ = 0;
  Metadata metadata_;
  SchemaPtr schema_;
  std::string codec_;
  std::string sync_;
  std::optional<BlockValues> values_;
};

// Calls `visit` on each value in `file`, which must consume it.
void ReadContainer(std::string_view file, const std::function<void(Datum&)>& visit);

// A deflated file of `count` values; encode(i, encoder) writes the i-th.
std::string WriteContainer(const std::string& schema, Metadata metadata, size_t count,
                           const std::function<void(size_t, Encoder&)>& encode);

}  // namespace tarn::avro
