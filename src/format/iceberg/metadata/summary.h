#pragma once

#include <map>
#include <string>

#include "base/json.h"
#include "format/iceberg/manifests/manifest.h"
#include "format/table/table.h"

namespace tarn::iceberg {

// The keys that Tarn adds to a snapshot's summary. They hold the `state`, `command` and
// `planned_number` of a table::VersionRecord. kStateKey is a table property too.
constexpr const char* kStateKey = "tarn.state";
constexpr const char* kCommandKey = "tarn.command";
constexpr const char* kPlannedNumberKey = "tarn.planned-sequence-number";

// Builds a new snapshot's summary, which counts the files and rows that the snapshot adds and
// removes.
class SnapshotSummary {
 public:
  // Counts an entry as added or, if `added` is false, as removed.
  void Count(const ManifestEntry& entry, bool added);

  // The totals are computed from `parent`, the parent snapshot's summary. A first snapshot has
  // none.
  Json ToJson(const table::Change& change, const std::optional<table::Properties>& parent) const;

 private:
  int64_t Get(const std::string& key) const;

  std::map<std::string, int64_t> counts_;
};

}  // namespace tarn::iceberg
