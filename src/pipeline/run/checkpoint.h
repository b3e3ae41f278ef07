#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cdc/state/state.h"

// A checkpoint records how far a table's flows have read. It is part of the table's flow state, and
// so is committed with the rows that it accounts for. docs/internals/on-disk-layout.md specifies
// its JSON.
namespace tarn::pipeline {

// The kinds of source.
constexpr const char* kFilesKind = "files";
constexpr const char* kTablesKind = "tables";
constexpr const char* kTopicsKind = "topics";

// How far a flow has read its sources of one kind. Only the Input of that kind knows what it means.
struct Offset {
  bool operator==(const Offset&) const = default;
  // Returns `data`, or an empty object if there is none. Fails if its version is too new.
  nlohmann::ordered_json Parse(int newest_version) const;

  std::string data;                // A JSON object that has a "version".
  std::vector<std::string> files;  // The paths of the files in the state folder that go with it.
};

// How far one flow has read each of its streams.
struct FlowCheckpoint {
  bool operator==(const FlowCheckpoint&) const = default;
  // Returns an empty offset if the flow has none of that kind.
  const Offset& OffsetOf(const std::string& kind) const;

  // Is chosen when the flow first commits a row, and so again by a full refresh. What the
  // ProgressLog has for the flow counts only if it has the same lineage.
  std::string lineage;
  std::set<std::string> sources;          // The labels of the flow's streams.
  std::map<std::string, Offset> offsets;  // By the kind of source.
};

// Rejected records that were committed with their batch, and have yet to reach the quarantine
// table. See quality/quarantine.h.
struct Outbox {
  std::string id;
  std::vector<table::DataFile> files;
  // Whether the records replace the quarantine table's rows, because all the input was read again.
  bool replaces = false;
};

// The checkpoint of one table, which covers all the flows that write the table.
struct Checkpoint {
  // `state.checkpoint` must not be empty.
  static Checkpoint From(const cdc::State& state, const table::Table& table);
  void SaveTo(cdc::State& state) const;

  // Takes over the entries that `winner` has changed, where both checkpoints were made from `base`.
  // Each flow's entry is compared by itself. Returns false if both have changed the same entry.
  bool Rebase(const Checkpoint& base, const Checkpoint& winner);

  std::map<std::string, FlowCheckpoint> flows;  // By name, in lower case.
  bool had_rows = false;   // Whether the table had rows before a pipeline first wrote to it.
  bool is_edited = false;  // Whether anything else has changed the table's rows since then.
  int64_t written = 0;     // The version number of the pipeline's last commit.
  std::optional<Outbox> outbox;
  std::string owner;      // In a quarantine table, the UUID of the table that rejected the records.
  std::string delivered;  // In a quarantine table, the id of the last outbox that was delivered.
  std::string view;       // In a materialized view, a digest of the view's definition and inputs.
  std::string view_state;  // In a materialized view, the JSON of its ViewState.
  // The last batch's LoggedRun::ToText, in case the process died before logging the batch.
  std::string last_batch;
};

}  // namespace tarn::pipeline
