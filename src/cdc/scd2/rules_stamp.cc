#include "cdc/scd2/rules_stamp.h"

#include "base/compression.h"
#include "cdc/scd1/version_map.h"

namespace tarn::cdc {
namespace {

// A stamp is the highest field id that it covers, above a checksum of those fields' rules.
constexpr int kChecksumBits = 24;

}  // namespace

RulesStamp::RulesStamp(const Target& target)
    : target_(target), stamp_(StampUpTo(LastFieldId(target.fields))) {}

uint64_t RulesStamp::StampUpTo(uint64_t last_id) const {
  std::map<int, char> rules;
  for (const FieldToReconcile& field : target_.fields) {
    if (field.path.empty()) continue;
    const bool is_tracked = target_.history.value().is_tracked[field.path[0]];
    if (std::cmp_less_equal(field.id, last_id))
      rules[field.id] = static_cast<char>((is_tracked ? 1 : 0) | (field.ignore_null ? 2 : 0));
  }
  std::string bytes = "rules";
  for (const auto& [id, flags] : rules) {
    AppendLittle(bytes, id);
    bytes.push_back(flags);
  }
  return last_id << kChecksumBits | Crc32(bytes) >> (32 - kChecksumBits);
}

std::string RulesStamp::MapOf(std::string_view start) const {
  std::string map;
  VersionMapCodec::AppendBare(start, stamp_, map);
  return map;
}

bool RulesStamp::Fits(std::string_view map) const { return Fits(VersionMapCodec::LastIdOf(map)); }

bool RulesStamp::Fits(uint64_t stamp) const {
  return stamp == stamp_ || stamp == StampUpTo(stamp >> kChecksumBits);
}

}  // namespace tarn::cdc
