#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "format/table/table.h"

namespace tarn::iceberg {

// The latest format version that Tarn supports, and the default for new tables.
constexpr int kFormatVersion = 3;

// Reads the snapshot id at `key` of a JSON object, such as a snapshot or a ref.
int64_t SnapshotId(const Json& parent, std::string_view key = "snapshot-id");

// The parts of a snapshot that its table::Version lacks.
struct Snapshot {
  std::optional<int> schema_id;
  std::string manifest_list;
  std::vector<std::string> manifests;  // Early version 1 tables have no manifest list.
  size_t index = 0;                    // The index in the document's "snapshots".
};

// A parsed table metadata file. A commit edits a copy of `document`, so that the keys which Tarn
// does not know are preserved.
struct TableMetadata {
  static TableMetadata FromJson(Json document);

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
  // The next three counters cover every number and id that the document uses, even if a writer has
  // stored lower values.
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
  std::optional<int64_t> current_id;  // The id of the main branch's snapshot.
  std::vector<table::Version> versions;
  std::map<int64_t, Snapshot> snapshots;
  std::map<std::string, table::Ref> refs;
  std::vector<std::pair<int64_t, int64_t>> snapshot_log;  // Each entry is a time and a snapshot id.
  std::vector<std::string> metadata_log;                  // The paths of earlier metadata files.
};

}  // namespace tarn::iceberg
