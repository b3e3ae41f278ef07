#include "cdc/scd2/rules_stamp.h"

#include "base/compression.h"
#include "cdc/scd1/version_map.h"

namespace tarn::cdc {
namespace {

// A stamp is the highest field id that it covers, above a checksum of those fields' rules.
constexpr int kChecksumBits = 24;

}  // namespace

RulesStamp::RulesStamp(const Target& target) : target_(target) {
  int last_id = 0;
  for (const FieldToReconcile& field : target.fields) {
    if (field.id < kFirstNameId) last_id = std::max(last_id, field.id);
  }
  stamp_ = StampUpTo(last_id);
}

uint64_t RulesStamp::StampUpTo(uint64_t last_id) const {
  std::map<int, char> rules;
  for (const FieldToReconcile& field : target_.fields) {
    if (field.path.empty()) continue;
    const bool is_tracked = target_.history.value().is_tracked[field.path[0]];
    // A stored version reads a new column's default, which no event of the log has listed.
    const bool would_lose_default = target_.has_lists && !target_.has_defaults &&
                                    !table::IsNull(target_.columns[field.path[0]].initial_default);
    if (std::cmp_less_equal(field.id, last_id) || would_lose_default)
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

bool RulesStamp::Fits(std::string_view map) const {
  const uint64_t stamp = VersionMapCodec::LastIdOf(map);
  return stamp == stamp_ || stamp == StampUpTo(stamp >> kChecksumBits);
}

}  // namespace tarn::cdc
