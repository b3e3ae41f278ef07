#include "engine/files/records/records.h"

#include "engine/duck/io/blocks.h"

namespace tarn::files {
namespace {

using Bytes = connector::Record::Bytes;

// What comes before each record's key, value and headers in a block.
struct RecordHeader {
  int64_t offset;
  int64_t timestamp_ms;
  std::string_view connect_schema;
};

void AppendNullable(std::string& out, const Bytes& bytes) {
  AppendVarint(out, bytes ? bytes->size() + 1 : 0);
  if (bytes) out += *bytes;
}

Bytes TakeNullable(ByteReader& reader) {
  const uint64_t size = reader.Varint();
  return size > 0 ? Bytes(reader.Take(size - 1)) : std::nullopt;
}

}  // namespace

void StoredRecord::ForEachHeader(const std::function<void(std::string_view, Bytes)>& visit) const {
  for (ByteReader reader(headers); !reader.done();) {
    const std::string_view name = TakeNullable(reader).value();
    visit(name, TakeNullable(reader));
  }
}

Records::Records(dd::BufferManager& buffers, std::shared_ptr<RecordSchemas> schemas,
                 std::string topic, int32_t partition, bool are_from_connect)
    : buffers_(buffers),
      schemas_(std::move(schemas)),
      topic_(std::move(topic)),
      partition_(partition) {
  if (are_from_connect) connect_.emplace(*schemas_);
}

size_t Records::Add(const connector::Record& record) {
  RecordHeader header{.offset = record.offset, .timestamp_ms = record.timestamp_ms};
  Bytes value = record.value;
  if (value && RecordSchemas::IsFramed(*value)) {
    schemas_->Add(value);
    if (!frames_.contains(value->substr(0, 5))) frames_.emplace(value->substr(0, 5));
  } else if (value && connect_) {
    const ConnectReader::Message message = connect_->Read(*value);
    header.connect_schema = message.schema;
    value = message.payload;
  }
  if (connect_) schemas_->Add(record.key);
  std::string headers;
  for (const auto& [name, bytes] : record.headers) {
    AppendNullable(headers, name);
    AppendNullable(headers, bytes);
  }
  constexpr size_t kSizesBytes = 16;
  const size_t size = sizeof(header) + kSizesBytes + record.key.value_or("").size() +
                      value.value_or("").size() + headers.size();
  if (open_block_.size() + size > buffers_.GetBlockSize()) Seal();
  AppendLittle(open_block_, header);
  for (const Bytes& bytes : {record.key, value, Bytes(headers)}) AppendNullable(open_block_, bytes);
  size_bytes_ += size;
  return size;
}

void Records::Seal() {
  if (open_block_.empty()) return;
  blocks_.emplace_back(duck::StoreBlock(buffers_, open_block_), open_block_.size());
  open_block_.clear();
}

RecordBlock::RecordBlock(const Records& all, size_t index) : owner(all) {
  auto [handle, size] = owner.blocks_[index];
  pin_ = owner.buffers_.Pin(handle);
  for (ByteReader reader({reinterpret_cast<const char*>(pin_.Ptr()), size}); !reader.done();) {
    const auto header = reader.Little<RecordHeader>();
    records.push_back({.offset = header.offset,
                       .timestamp_ms = header.timestamp_ms,
                       .key = TakeNullable(reader),
                       .value = TakeNullable(reader),
                       .connect_schema = header.connect_schema,
                       .headers = TakeNullable(reader).value()});
  }
}

const StoredRecord& RecordBlock::At(int64_t offset) const {
  // Most offsets follow each other with no hole.
  const auto guess = static_cast<size_t>(offset - records.front().offset);
  if (guess < records.size() && records[guess].offset == offset) return records[guess];
  return *std::ranges::lower_bound(records, offset, {}, &StoredRecord::offset);
}

}  // namespace tarn::files
