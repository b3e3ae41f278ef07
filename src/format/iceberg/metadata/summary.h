#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "format/iceberg/manifests/manifest.h"
#include "format/table/table.h"

namespace tarn::iceberg {

constexpr const char* kStateKey = "tarn.state";  // among a table's properties too
constexpr const char* kCommandKey = "tarn.command";
constexpr const char* kPlannedNumberKey = "tarn.planned-sequence-number";

// What a snapshot says of its own changes.
class Summary {
 public:
  void Count(const ManifestEntry& entry, bool added);

  // The totals follow from those of `parent`, which a first snapshot lacks.
  Json ToJson(const table::Change& change, const std::optional<table::Properties>& parent) const;

 private:
  int64_t Get(const std::string& key) const;

  std::map<std::string, int64_t> counts_;
};

}  // namespace tarn::iceberg
