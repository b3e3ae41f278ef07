#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/json.h"

namespace tarn::delta {

// What Tarn can do with a table that has a given feature. Each level includes the levels before it.
// kFeed is reading the table's change feed.
enum class SupportLevel : uint8_t { kNothing, kRead, kFeed, kWrite };

// A protocol action: the versions and the table features that a table's readers and writers must
// implement. The features that a legacy version implies count as if they were listed.
class Protocol {
 public:
  Protocol() = default;  // The lowest protocol that a new table has.
  static Protocol FromJson(const Json& json);
  Json ToJson() const;

  bool Has(std::string_view feature) const { return features_.contains(feature); }
  // Also accepts the feature's "-preview" form, which differs only in name.
  bool HasInAnyForm(const std::string& feature) const {
    return Has(feature) || Has(feature + "-preview");
  }

  // Fails, naming the unsupported version or feature, unless Tarn supports the table at `level`.
  void Check(SupportLevel level, const std::string& table_name) const;

  // Add and RaiseTo raise the reader and writer versions as little as they can.
  void Add(const std::string& feature);
  void RaiseTo(int reader_version, int writer_version);

  bool operator==(const Protocol&) const = default;

 private:
  int reader_version_ = 1;
  int writer_version_ = 2;
  std::set<std::string, std::less<>> features_ = {"appendOnly", "invariants"};
  std::set<std::string, std::less<>> reader_features_;
};

}  // namespace tarn::delta
