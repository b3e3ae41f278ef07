#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "encoding/avro/encoding.h"

// Reads and writes Avro object container files.
namespace tarn::avro {

// The key-value pairs in a file's header.
using AvroMetadata = std::map<std::string, std::string>;

// One data block of a file, as it is stored.
struct AvroBlock {
  uint64_t count;      // The number of values.
  std::string stored;  // Still compressed.
};

class ContainerReader;

// Decompresses one block and iterates over its values. Different threads may decode different
// blocks of a file. The ContainerReader must outlive the decoder.
class BlockDecoder {
 public:
  BlockDecoder(const ContainerReader& container, const AvroBlock& block);
  BlockDecoder(const BlockDecoder&) = delete;
  BlockDecoder& operator=(const BlockDecoder&) = delete;

  // Has the same contract as ContainerReader::Next.
  std::optional<AvroDatum> Next();

 private:
  const AvroSchema& schema_;
  std::string bytes_;
  ByteReader values_;
  uint64_t left_;
};

// Reads a file from start to end, with one block in memory at a time. Not thread-safe.
class ContainerReader {
 public:
  // Returns `count` bytes of the file, from `offset`.
  using Read = std::function<std::string(uint64_t offset, uint64_t count)>;

  ContainerReader(uint64_t file_bytes, Read read);
  ContainerReader(const ContainerReader&) = delete;
  ContainerReader& operator=(const ContainerReader&) = delete;

  const AvroSchema& schema() const { return *schema_; }
  const AvroMetadata& metadata() const { return metadata_; }

  // The next value, or nothing at the end. Each value must be consumed before the next call.
  std::optional<AvroDatum> Next();

  // The next block, or nothing at the end. Use this instead of Next to decode blocks elsewhere.
  std::optional<AvroBlock> NextBlock();

 private:
  friend class BlockDecoder;

  void ReadHeader(std::string_view prefix);

  uint64_t file_bytes_;
  Read read_;
  uint64_t offset_ = 0;
  AvroMetadata metadata_;
  AvroSchemaPtr schema_;
  std::string codec_;
  std::string sync_;
  std::optional<BlockDecoder> values_;
};

// Calls `visit` on each value in the bytes of a whole file. `visit` must consume the value.
void ReadContainer(std::string_view file, const std::function<void(AvroDatum&)>& visit);

// Returns the bytes of a deflate-compressed file of `count` values. encode(i, encoder) must write
// value number i.
std::string WriteContainer(const std::string& schema, AvroMetadata metadata, size_t count,
                           const std::function<void(size_t, AvroEncoder&)>& encode);

}  // namespace tarn::avro
