#include "format/delta/files/deletion_vector.h"

#include <utility>

#include "base/error.h"
#include "base/ids.h"
#include "format/delta/log/log.h"
#include "format/table/schema/literal_text.h"
#include "io/storage/path.h"

namespace tarn::delta {
namespace {

constexpr std::string_view kZ85 =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
constexpr size_t kEncodedUuid = 20;

std::string FromZ85(std::string_view text) {
  std::string bytes;
  for (ByteReader in(text); !in.done();) {
    // Rust writers put a '#' in front of the last group for each byte that the group lacks. No
    // valid group starts with '#'.
    const std::string_view group = in.Take(5);
    const size_t lacking = in.done() ? std::min<size_t>(group.find_first_not_of('#'), 3) : 0;
    uint64_t word = 0;
    for (const char c : group.substr(lacking)) {
      const size_t digit = kZ85.find(c);
      if (digit == kZ85.npos) Fail(sqlstate::kCorrupt, "a deletion vector's descriptor is not Z85");
      word = word * 85 + digit;
    }
    word <<= 8 * lacking;
    if (word > UINT32_MAX) Fail(sqlstate::kCorrupt, "a deletion vector's descriptor is not Z85");
    AppendBig32(bytes, static_cast<uint32_t>(word));
  }
  return bytes;
}

std::string ToZ85(std::string_view bytes) {
  std::string text;
  for (ByteReader in(bytes); !in.done();) {
    const uint32_t word = in.Big32();
    for (uint32_t unit = 85 * 85 * 85 * 85; unit > 0; unit /= 85) text += kZ85[word / unit % 85];
  }
  return text;
}

std::string FileName(const std::string& uuid) {
  return Format("deletion_vector_{}.bin", table::FormatLiteral(uuid, {table::TypeId::kUuid}));
}

}  // namespace

std::string VectorId(const Json& action) {
  const Json* vector = FindMember(action, "deletionVector");
  if (vector == nullptr) return "";
  return VectorId(Get<std::string>(*vector, "storageType"),
                  Get<std::string>(*vector, "pathOrInlineDv"),
                  std::to_string(GetOptional<int64_t>(*vector, "offset").value_or(0)));
}

std::string VectorId(std::string_view kind, std::string_view text, std::string_view offset) {
  return Format("{}{}@{}", kind, text, offset);
}

std::optional<std::string> VectorPath(const std::string& location, const Json& action) {
  const Json* vector = FindMember(action, "deletionVector");
  if (vector == nullptr) return std::nullopt;
  const auto kind = Get<std::string>(*vector, "storageType");
  const auto text = Get<std::string>(*vector, "pathOrInlineDv");
  if (kind == "i") return std::nullopt;
  if (kind == "p") return ResolveUri(location, text);
  if (kind != "u" || text.size() < kEncodedUuid) {
    Fail(sqlstate::kCorrupt, "'{}' describes a deletion vector wrongly", LogFolder(location));
  }
  const std::string prefix = text.substr(0, text.size() - kEncodedUuid);
  return storage::JoinPath(prefix.empty() ? location : storage::JoinPath(location, prefix),
                           FileName(FromZ85(text.substr(prefix.size()))));
}

table::Positions ReadVector(storage::ObjectStore& store, const std::string& location,
                            const Json& action) {
  const Json* vector = FindMember(action, "deletionVector");
  if (vector == nullptr) return {};
  const std::optional<std::string> path = VectorPath(location, action);
  return InFile(path.value_or(LogFolder(location)), [&] {
    constexpr uint64_t kFraming = 8;  // The length and the checksum.
    const auto size = static_cast<uint32_t>(Get<int>(*vector, "sizeInBytes"));
    table::Positions positions =
        path ? table::Positions::FromFramedVector(store.Open(*path)->Read(
                   GetOptional<int64_t>(*vector, "offset").value_or(0), size + kFraming))
             : table::Positions::FromVector(
                   FromZ85(Get<std::string>(*vector, "pathOrInlineDv")).substr(0, size));
    if (const auto count = Get<int64_t>(*vector, "cardinality");
        std::cmp_not_equal(positions.size(), count)) {
      Fail(sqlstate::kCorrupt, "a deletion vector holds {} rows, but the log says {}",
           positions.size(), count);
    }
    return positions;
  });
}

Json VectorWriter::Add(const table::Positions& positions) {
  constexpr size_t kMaxFileBytes = size_t{64} << 20;  // Offsets have only 32 bits.
  if (bytes_.size() > kMaxFileBytes) Finish();
  if (bytes_.empty()) {
    uuid_ =
        std::get<std::string>(table::ParseLiteral(RandomUuid(), {table::TypeId::kUuid}).value());
    bytes_ = "\1";  // The file format's version.
  }
  const std::string framed = positions.ToFramedVector();
  Json descriptor = {{"storageType", "u"},
                     {"pathOrInlineDv", ToZ85(uuid_)},
                     {"offset", bytes_.size()},
                     {"sizeInBytes", ByteReader(framed).Big32()},
                     {"cardinality", positions.size()}};
  bytes_ += framed;
  return descriptor;
}

void VectorWriter::Finish() {
  if (!bytes_.empty())
    pending_.Write(storage::JoinPath(location_, FileName(uuid_)), std::exchange(bytes_, {}));
}

}  // namespace tarn::delta
