#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/json.h"

namespace tarn::delta {

// What Tarn can do with a table that has some feature. Each includes those before it.
enum class Use : uint8_t { kNothing, kRead, kFeed, kWrite };

// The features that a table's readers and writers must implement.
class Protocol {
 public:
  Protocol() = default;  // the least that a new table has
  static Protocol FromJson(const Json& json);
  Json ToJson() const;

  bool Has(std::string_view feature) const { return features_.contains(feature); }
  // Or its preview, which is the same but for the name.
  bool HasInAnyForm(const std::string& feature) const {
    return Has(feature) || Has(feature + "-preview");
  }

  // Fails, naming the feature, unless Tarn can use the table so.
  void Check(Use use, const std::string& table_name) const;

  // These raise the versions as little as they can.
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
