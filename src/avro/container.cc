#include "avro/container.h"

#include "base/codec.h"
#include "base/ids.h"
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
  if (codec != "snappy") {
    Fail(sqlstate::kUnsupported, "the Avro codec '{}' is not supported", Excerpt(codec));
  }
  ByteReader in(block);
  std::string bytes = Unsnappy(in.Take(block.size() - sizeof(uint32_t)));
  if (in.Big32() != Crc32(bytes)) Fail(sqlstate::kCorrupt, "a block fails its checksum");
  return bytes;
}

}  // namespace

void ReadContainer(std::string_view file, const std::function<void(Datum&)>& visit) {
  if (!file.starts_with(kMagic)) Fail(sqlstate::kCorrupt, "it is not an Avro file");
  ByteReader in(file.substr(kMagic.size()));
  Metadata metadata;
  ReadBlocks(in, [&] {
    const std::string key(ReadBytes(in));
    metadata[key] = ReadBytes(in);
  });
  const std::string_view sync = in.Take(kSyncBytes);
  const SchemaPtr schema = ParseSchema(metadata["avro.schema"]);

  while (!in.done()) {
    const auto count = static_cast<uint64_t>(ReadLong(in));
    const std::string block = Decompress(metadata["avro.codec"], ReadBytes(in));
    if (in.Take(kSyncBytes) != sync || count > block.size()) {
      Fail(sqlstate::kCorrupt, "a block is damaged");
    }
    ByteReader values(block);
    for (uint64_t i = 0; i < count; ++i) {
      Datum datum(values, *schema);
      visit(datum);
    }
    if (!values.done()) Fail(sqlstate::kCorrupt, "a block holds more than its count of values");
  }
}

std::string WriteContainer(const std::string& schema, Metadata metadata, size_t count,
                           const std::function<void(size_t, Encoder&)>& encode) {
  metadata["avro.schema"] = schema;
  metadata["avro.codec"] = "deflate";
  const std::string sync = RandomBytes(kSyncBytes);
  Encoder file;
  file.Fixed(kMagic);
  file.Items(metadata, [&](const auto& entry) {
    file.Bytes(entry.first);
    file.Bytes(entry.second);
  });
  file.Fixed(sync);

  for (size_t next = 0; next < count;) {
    const size_t first = next;
    Encoder block;
    while (next < count && block.bytes().size() < kBlockBytes) encode(next++, block);
    file.Long(static_cast<int64_t>(next - first));
    file.Bytes(Deflate(block.bytes()));
    file.Fixed(sync);
  }
  return file.bytes();
}

}  // namespace tarn::avro
