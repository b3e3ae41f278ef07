#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "format/table/table.h"

namespace tarn::iceberg {

constexpr int kFormatVersion = 3;

// The "snapshot-id" of a snapshot, or of what refers to one.
int64_t SnapshotId(const Json& parent, std::string_view key = "snapshot-id");

struct Snapshot {
  std::optional<int> schema_id;
  std::string manifest_list;
  std::vector<std::string> manifests;  // in place of a list, in early version 1 tables
  size_t place = 0;                    // among the document's
};

// A table metadata file. Commits edit a copy of `document`, so what we do not know survives them.
struct Metadata {
  static Metadata FromJson(Json document);

  const table::Schema& schema() const { return schemas.at(schema_id); }
  const table::Version* FindVersion(int64_t id) const;
  const Snapshot& SnapshotOf(const table::Version& version) const {
    return snapshots.at(version.id);
  }
  table::Properties SummaryOf(const table::Version& version) const;

  Json document;
  int format_version = 0;
  std::string uuid;
  std::string location;
  int64_t last_updated_ms = 0;
  // These three are past all that the document shows in use, even if a writer has set them back.
  int64_t last_sequence_number = 0;
  int64_t next_row_id = 0;
  int last_column_id = 0;
  int schema_id = 0;
  int spec_id = 0;
  std::map<int, table::Schema> schemas;
  std::map<int, table::PartitionSpecPtr> specs;
  table::SortOrder sort_order;
  table::Properties properties;
  std::vector<table::NameMapping> name_mapping;
  std::optional<int64_t> current_id;
  std::vector<table::Version> versions;
  std::map<int64_t, Snapshot> snapshots;
  std::map<std::string, table::Ref> refs;
  std::vector<std::pair<int64_t, int64_t>> snapshot_log;  // time and snapshot id
  std::vector<std::string> metadata_log;
};

}  // namespace tarn::iceberg
