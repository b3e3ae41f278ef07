#include "iceberg/puffin.h"

#include "base/bytes.h"
#include "base/codec.h"

namespace tarn::iceberg {
namespace {

constexpr std::string_view kFileMagic = "PFA1";
constexpr std::string_view kVectorMagic = "\xD1\xD3\x39\x64";
constexpr int kPositionFieldId = 2147483645;

}  // namespace

table::Positions ParseDeletionVector(std::string_view blob) {
  ByteReader in(blob);
  const std::string_view body = in.Take(in.Big32());
  if (!body.starts_with(kVectorMagic) || in.Big32() != Crc32(body)) {
    Fail(sqlstate::kCorrupt, "a deletion vector fails its checksum");
  }
  return table::Positions::Deserialize(body.substr(kVectorMagic.size()));
}

PuffinWriter::PuffinWriter() : bytes_(kFileMagic) {}

PuffinWriter::Extent PuffinWriter::AddDeletionVector(const std::string& data_path,
                                                     const table::Positions& positions) {
  const auto offset = static_cast<int64_t>(bytes_.size());
  const std::string body = std::string(kVectorMagic) + positions.Serialize();
  AppendBig32(bytes_, body.size());
  bytes_ += body;
  AppendBig32(bytes_, Crc32(body));
  const Extent extent{offset, static_cast<int64_t>(bytes_.size()) - offset};
  blobs_.push_back(
      {{"type", "deletion-vector-v1"},
       {"fields", Json::array({kPositionFieldId})},
       {"snapshot-id", -1},
       {"sequence-number", -1},
       {"offset", extent.offset},
       {"length", extent.length},
       {"properties",
        {{"referenced-data-file", data_path}, {"cardinality", std::to_string(positions.size())}}}});
  return extent;
}

std::string PuffinWriter::Finish() && {
  const Json footer = {{"blobs", blobs_}, {"properties", {{"created-by", "Tarn"}}}};
  const std::string payload = footer.dump();
  bytes_ += kFileMagic;
  bytes_ += payload;
  AppendLittle<uint32_t>(bytes_, payload.size());
  AppendLittle<uint32_t>(bytes_, 0);  // flags: the footer is not compressed
  bytes_ += kFileMagic;
  return std::move(bytes_);
}

}  // namespace tarn::iceberg
