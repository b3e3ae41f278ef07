#pragma once

#include "engine/duck/duckdb.h"
#include "engine/files/records/connect.h"

namespace tarn::files {

// One record among Records. Its bytes last as long as its RecordBlock.
struct StoredRecord {
  // Calls `visit` with the name and the value of each header.
  void ForEachHeader(
      const std::function<void(std::string_view, connector::Record::Bytes)>& visit) const;

  int64_t offset = 0;
  int64_t timestamp_ms = 0;
  connector::Record::Bytes key;
  connector::Record::Bytes value;   // Nothing for a tombstone.
  std::string_view connect_schema;  // If this is set, it has been taken off the value.
  std::string_view headers;
};

// The records of one partition of a topic, for one batch. A scan reads them as it would a file,
// with offsets for line numbers. They count against the memory limit, and can spill. Once sealed,
// the object is thread-safe.
class Records {
 public:
  // If the records `are_from_connect`, the schema that each JSON value repeats is kept only once.
  Records(dd::BufferManager& buffers, std::shared_ptr<RecordSchemas> schemas, std::string topic,
          int32_t partition, bool are_from_connect);

  // Returns the bytes that the record takes here.
  size_t Add(const connector::Record& record);
  void Seal();

  const std::string& topic() const { return topic_; }
  int32_t partition() const { return partition_; }
  const RecordSchemas& schemas() const { return *schemas_; }
  // A value of each schema that the values name, cut short after the name.
  const std::set<std::string, std::less<>>& frames() const { return frames_; }
  size_t block_count() const { return blocks_.size(); }
  uint64_t size_bytes() const { return size_bytes_; }

  // A record below this offset may have replaced, through compaction, one that was never read.
  int64_t thinned_end = 0;
  // What a format keeps about the partition from batch to batch. The format may set `next_memory`
  // while its query is bound.
  std::string memory;
  mutable std::optional<std::string> next_memory;

 private:
  friend class RecordBlock;

  dd::BufferManager& buffers_;
  const std::shared_ptr<RecordSchemas> schemas_;
  const std::string topic_;
  const int32_t partition_;
  std::optional<ConnectReader> connect_;
  std::set<std::string, std::less<>> frames_;
  std::vector<std::pair<dd::shared_ptr<dd::BlockHandle>, size_t>>
      blocks_;  // With their used bytes.
  std::string open_block_;
  uint64_t size_bytes_ = 0;
};

// One block of some Records, held in memory. The records must outlive it.
class RecordBlock {
 public:
  RecordBlock(const Records& all, size_t index);

  // The block must have a record at `offset`.
  const StoredRecord& At(int64_t offset) const;

  const Records& owner;
  std::vector<StoredRecord> records;

 private:
  dd::BufferHandle pin_;
};

}  // namespace tarn::files
