#include "encoding/avro/container.h"

#include "base/compression.h"
#include "base/ids.h"
#include "base/limits.h"
#include "base/text.h"

namespace tarn::avro {
namespace {

constexpr std::string_view kMagic = "Obj\x01";
constexpr size_t kSyncBytes = 16;
constexpr size_t kBlockBytes = size_t{1} << 20;

std::string Decompress(const std::string& codec, std::string_view block) {
  if (codec.empty() || codec == "null") return std::string(block);
  if (codec == "deflate") return Inflate(block);
  if (codec == "zstandard") return Unzstd(block);
  if (codec == "bzip2") return Unbzip2(block);
  if (codec == "xz") return Unxz(block);
  if (codec != "snappy") {
    Fail(sqlstate::kUnsupported, "the Avro codec '{}' is not supported", Excerpt(codec));
  }
  ByteReader in(block);
  std::string bytes = Unsnappy(in.Take(block.size() - sizeof(uint32_t)));
  if (in.Big32() != Crc32(bytes)) Fail(sqlstate::kCorrupt, "a block fails its checksum");
  return bytes;
}

}  // namespace

ContainerReader::ContainerReader(uint64_t file_bytes, Read read)
    : file_bytes_(file_bytes), read_(std::move(read)) {
  // The header does not record its length, so ever longer prefixes are tried.
  const uint64_t max_bytes = std::min<uint64_t>(file_bytes, limits::kRecordBytes);
  for (uint64_t count = std::min<uint64_t>(max_bytes, 1 << 16);;
       count = std::min(max_bytes, 8 * count)) {
    try {
      ReadHeader(read_(0, count));
      return;
    } catch (const Error& error) {
      if (count == max_bytes || error.sqlstate() != sqlstate::kCorrupt) throw;
    }
  }
}

void ContainerReader::ReadHeader(std::string_view prefix) {
  if (!prefix.starts_with(kMagic)) Fail(sqlstate::kCorrupt, "it is not an Avro file");
  ByteReader in(prefix.substr(kMagic.size()));
  AvroMetadata metadata;
  ReadBlocks(in, [&] {
    const std::string key(ReadBytes(in));
    metadata[key] = ReadBytes(in);
  });
  sync_ = in.Take(kSyncBytes);
  schema_ = ParseSchema(metadata["avro.schema"]);
  codec_ = metadata["avro.codec"];
  metadata_ = std::move(metadata);
  offset_ = prefix.size() - in.remaining();
}

std::optional<AvroBlock> ContainerReader::NextBlock() {
  if (offset_ == file_bytes_) return std::nullopt;
  constexpr uint64_t kTwoLongs = 20;
  const std::string head = read_(offset_, std::min(kTwoLongs, file_bytes_ - offset_));
  ByteReader in(head);
  const auto count = static_cast<uint64_t>(ReadLong(in));
  const auto size = static_cast<uint64_t>(ReadLong(in));
  offset_ += head.size() - in.remaining();
  if (size > limits::kMetadataBytes || size + kSyncBytes > file_bytes_ - offset_) {
    Fail(sqlstate::kCorrupt, "the data ends early, or a block is damaged");
  }
  AvroBlock block{.count = count, .stored = read_(offset_, size + kSyncBytes)};
  offset_ += block.stored.size();
  if (!block.stored.ends_with(sync_) || count > limits::kMetadataBytes)
    Fail(sqlstate::kCorrupt, "a block is damaged");
  block.stored.resize(size);
  return block;
}

std::optional<AvroDatum> ContainerReader::Next() {
  for (;;) {
    if (auto datum = values_ ? values_->Next() : std::nullopt) return datum;
    const std::optional<AvroBlock> block = NextBlock();
    if (!block) return std::nullopt;
    values_.emplace(*this, *block);
  }
}

BlockDecoder::BlockDecoder(const ContainerReader& container, const AvroBlock& block)
    : schema_(container.schema()),
      bytes_(Decompress(container.codec_, block.stored)),
      values_(bytes_),
      left_(block.count) {
  if (left_ > bytes_.size()) Fail(sqlstate::kCorrupt, "a block is damaged");
}

std::optional<AvroDatum> BlockDecoder::Next() {
  if (left_ == 0 && !values_.done())
    Fail(sqlstate::kCorrupt, "a block holds more than its count of values");
  if (left_ == 0) return std::nullopt;
  --left_;
  return AvroDatum(values_, schema_);
}

void ReadContainer(std::string_view file, const std::function<void(AvroDatum&)>& visit) {
  ContainerReader reader(file.size(), [&](uint64_t offset, uint64_t count) {
    return std::string(file.substr(offset, count));
  });
  while (std::optional<AvroDatum> datum = reader.Next()) visit(*datum);
}

std::string WriteContainer(const std::string& schema, AvroMetadata metadata, size_t count,
                           const std::function<void(size_t, AvroEncoder&)>& encode) {
  metadata["avro.schema"] = schema;
  metadata["avro.codec"] = "deflate";
  const std::string sync = RandomBytes(kSyncBytes);
  AvroEncoder file;
  file.Fixed(kMagic);
  file.Items(metadata, [&](const auto& entry) {
    file.Bytes(entry.first);
    file.Bytes(entry.second);
  });
  file.Fixed(sync);

  for (size_t next = 0; next < count;) {
    const size_t first = next;
    AvroEncoder block;
    while (next < count && block.bytes().size() < kBlockBytes) encode(next++, block);
    file.Long(static_cast<int64_t>(next - first));
    file.Bytes(Deflate(block.bytes()));
    file.Fixed(sync);
  }
  return file.bytes();
}

}  // namespace tarn::avro
