#pragma once

#include <map>
#include <optional>
#include <string>

#include "catalog/catalog.h"

namespace tarn::catalog {

// The namespace property that holds a replica's record, and the start of the properties for its
// tables. On a table, the property of this name gives the namespace of the table's replica.
constexpr const char* kReplicaKey = "tarn.replica";

// The warehouse's folder that says where each replica's password is sent. A server's clients may
// not use any path that has this name.
constexpr const char* kReplicaFolder = "_tarn_replicas";

// The operation of a replica's commits.
constexpr const char* kReplicaOperation = "REPLICATE";

// How far a replica has followed its source, and the version of each table at that point: the cut.
// The record is in the properties of the replica's namespace, where other engines can read it too.
// docs/internals/on-disk-layout.md specifies it.
struct ReplicaRecord {
  // One of the replica's tables.
  struct Table {
    enum Status : uint8_t {
      kCopying,
      kCurrent,
      kStopped,
      kDropped,  // The source has dropped the table, or the replica no longer takes it.
    };

    bool operator==(const Table&) const = default;
    std::string_view StatusName() const;
    // Whether the source has the table, and the lake's rows may be older than the cut.
    bool is_behind() const { return status == kCopying || status == kStopped; }

    Status status = kCopying;
    uint64_t source_id = 0;
    std::string source_name;
    std::string note;  // Why the table is not current.

    // The replica's last commit that gave the table its source's rows, if there was one.
    std::string uuid;
    std::optional<int64_t> version_id;
    int64_t version_number = 0;
    uint64_t position = 0;

    // The copy in progress, if there is one.
    std::string copy_id;
    // How many files list the keys that have changed during the copy. Nothing if the copy cannot be
    // resumed.
    std::optional<int64_t> key_files;
    int64_t copied_rows = 0;
    int copied_percent = 0;
  };

  // Returns nothing if the namespace is missing, or is not a replica.
  static std::optional<ReplicaRecord> Load(Catalog& catalog, const std::string& ns);
  // Writes whatever differs from `saved`, in one change of the catalog.
  void Save(Catalog& catalog, const std::string& ns, const ReplicaRecord& saved) const;
  // Changes only the `error`, and so is safe beside a process that is running the replica.
  static void SaveError(Catalog& catalog, const std::string& ns, const std::string& error);
  static void Remove(Catalog& catalog, const std::string& ns);

  bool operator==(const ReplicaRecord&) const = default;

  std::string id;
  // Rises each time that the replica starts afresh in the source's log.
  int epoch = 0;
  // The position in the source's log. Nothing until the source keeps its log for this epoch.
  std::optional<uint64_t> position;
  std::string origin;    // Identifies the source's log. Only the connector reads it.
  int64_t as_of_ms = 0;  // The tables have all that the source had committed by this time.
  std::string error;     // Why the last round failed, if it did.
  std::map<TableName, Table> tables;
};

}  // namespace tarn::catalog
