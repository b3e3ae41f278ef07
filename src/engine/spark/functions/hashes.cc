// Hashes, which equal Spark's bit for bit.

#include <openssl/evp.h>

#include "base/compression.h"
#include "base/hash.h"
#include "base/text.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/function_table.h"

namespace tarn::spark {
namespace {

// Spark's Murmur3 differs from the standard one, and so from Iceberg's, in the last bytes: it mixes
// in each as a word of its own.
uint32_t SparkMurmur(Text bytes, uint32_t hash) {
  for (size_t i = 0; i < bytes.size();) {
    uint32_t word =
        static_cast<int32_t>(static_cast<int8_t>(bytes[i]));  // NOLINT(bugprone-signed-char-misuse)
    const bool is_whole = i < bytes.size() / 4 * 4;
    if (is_whole) std::memcpy(&word, &bytes[i], sizeof(word));
    i += is_whole ? sizeof(word) : 1;
    hash = std::rotl(hash ^ std::rotl(word * 0xCC9E2D51, 15) * 0x1B873593, 13) * 5 + 0xE6546B64;
  }
  hash ^= bytes.size();
  hash = (hash ^ hash >> 16) * 0x85EBCA6B;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35;
  return hash ^ hash >> 16;
}

uint64_t SparkXxHash(Text bytes, uint64_t seed) { return XXH64(bytes.data(), bytes.size(), seed); }

// Each value's hash is the seed for the next. A null leaves the seed as it is.
template <auto kHash, typename T>
T HashCell(const Cell& value, T seed) {
  const auto hash = [&](auto number) {
    return kHash({reinterpret_cast<const char*>(&number), sizeof(number)}, seed);
  };
  const auto canonical = [&]<typename Real>(Real real) {
    return hash(std::isnan(real) ? std::numeric_limits<Real>::quiet_NaN() : real + Real{0});
  };
  const LogicalType& type = value.type();
  if (value.is_null()) return seed;
  if (IsStruct(type)) {
    for (size_t i = 0; i < value.field_count(); ++i) seed = HashCell<kHash>(value.field(i), seed);
    return seed;
  }
  if (IsArray(type)) {
    for (const Cell& element : value.elements()) seed = HashCell<kHash>(element, seed);
    return seed;
  }
  if (IsString(type) || IsBinary(type)) return kHash(value.text(), seed);
  if (IsFloating(type))
    return type.id() == LogicalTypeId::FLOAT ? canonical(value.Get<float>())
                                             : canonical(value.real());
  if (type.InternalType() == dd::PhysicalType::INT128)
    return kHash(MinimalBig(value.integer()), seed);
  const bool is_long = IsDecimal(type) || type.InternalType() == dd::PhysicalType::INT64 ||
                       (IsInterval(type) && !IntervalFields::Of(type).counts_months());
  return is_long ? hash(static_cast<int64_t>(value.integer()))
                 : hash(static_cast<int32_t>(value.integer()));
}

template <auto kHash, typename T>
BoundExpr BindRowHash(Call& call) {
  for (size_t i = 0; i < call.size(); ++i) call.Require(IsOrdered(call.type(i)));
  return call.Apply([](Cells values) {
    std::make_unsigned_t<T> hash = 42;
    for (const Cell& value : values) hash = HashCell<kHash>(value, hash);
    return static_cast<T>(hash);
  });
}

// The digest in hexadecimal.
std::string Digest(const EVP_MD* algorithm, Bytes bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(bytes.view.data(), bytes.view.size(), digest.data(), &size, algorithm, nullptr) !=
      1)
    Fail(sqlstate::kUnsupported, "OpenSSL does not offer this hash on this machine");
  return ToHex({reinterpret_cast<const char*>(digest.data()), size});
}

// Looking an algorithm up takes longer than hashing a short value.
template <int kId>
const EVP_MD* Algorithm() {
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, OBJ_nid2sn(kId), nullptr);
  return kAlgorithm;
}

std::optional<std::string> Sha2(Bytes bytes, int32_t bits) {
  switch (bits) {
    case 224:
      return Digest(Algorithm<NID_sha224>(), bytes);
    case 0:
    case 256:
      return Digest(Algorithm<NID_sha256>(), bytes);
    case 384:
      return Digest(Algorithm<NID_sha384>(), bytes);
    case 512:
      return Digest(Algorithm<NID_sha512>(), bytes);
    default:
      return std::nullopt;
  }
}

}  // namespace

void AddHashes(const Topic& topic) {
  topic.Add("hash", {1, Function::kAny}, BindRowHash<SparkMurmur, int32_t>);
  topic.Add("xxhash64", {1, Function::kAny}, BindRowHash<SparkXxHash, int64_t>);
  topic.Simple("md5", [](Bytes bytes) { return Digest(Algorithm<NID_md5>(), bytes); });
  topic.Simple("sha1 sha", [](Bytes bytes) { return Digest(Algorithm<NID_sha1>(), bytes); });
  topic.Simple("sha2", Sha2);
  topic.Simple("crc32", [](Bytes bytes) { return int64_t{Crc32(bytes.view)}; });
}

}  // namespace tarn::spark
