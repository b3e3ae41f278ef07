#include "format/iceberg/deletes/puffin.h"

#include "base/bytes.h"

namespace tarn::iceberg {
namespace {

constexpr std::string_view kFileMagic = "PFA1";

constexpr int kPositionFieldId = 2147483645;

}  // namespace

PuffinWriter::PuffinWriter() : bytes_(kFileMagic) {}

PuffinWriter::BlobRange PuffinWriter::AddDeletionVector(const std::string& data_path,
                                                        const table::Positions& positions) {
  const auto offset = static_cast<int64_t>(bytes_.size());
  bytes_ += positions.ToFramedVector();
  const BlobRange range{offset, static_cast<int64_t>(bytes_.size()) - offset};
  blobs_.push_back(
      {{"type", "deletion-vector-v1"},
       {"fields", Json::array({kPositionFieldId})},
       {"snapshot-id", -1},
       {"sequence-number", -1},
       {"offset", range.offset},
       {"length", range.length},
       {"properties",
        {{"referenced-data-file", data_path}, {"cardinality", std::to_string(positions.size())}}}});
  return range;
}

std::string PuffinWriter::Finish() && {
  const Json footer = {{"blobs", blobs_}, {"properties", {{"created-by", "Tarn"}}}};
  const std::string payload = footer.dump();
  bytes_ += kFileMagic;
  bytes_ += payload;
  AppendLittle<uint32_t>(bytes_, payload.size());
  AppendLittle<uint32_t>(bytes_, 0);  // Flags: the footer is not compressed.
  bytes_ += kFileMagic;
  return std::move(bytes_);
}

}  // namespace tarn::iceberg
