#pragma once

#include "cdc/target.h"

namespace tarn::cdc {

// A key's row versions depend on which columns are stored, tracked and updated in part. The _cdc
// value of each row version has a stamp of those rules, so that a key's history is rebuilt at its
// next event once the rules have changed. A new column alone changes no earlier version.
class RulesStamp {
 public:
  // `target` must outlive the object.
  explicit RulesStamp(const Target& target);

  // Returns the _cdc value of a row version that starts at `start`.
  std::string MapOf(std::string_view start) const;

  // Whether the row version with this _cdc value was built under the target's rules.
  bool Fits(std::string_view map) const;
  bool Fits(uint64_t stamp) const;

  uint64_t stamp() const { return stamp_; }

 private:
  uint64_t StampUpTo(uint64_t last_id) const;

  const Target& target_;
  uint64_t stamp_;
};

}  // namespace tarn::cdc
