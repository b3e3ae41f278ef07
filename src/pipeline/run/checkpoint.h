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

// How far a stream has read a source table.
struct Offset {
  // The `version_id` of a table that had no version yet.
  static constexpr int64_t kBeforeFirst = -1;

  // Returns the index of the first unread version in `ancestry`, which is the table's
  // table::Ancestry. Returns nothing if that is no longer known, as after an expiry or a rollback.
  std::optional<size_t> FirstUnread(const std::vector<const table::Version*>& ancestry) const;

  std::string uuid;        // The source table's UUID.
  int64_t version_id = 0;  // The last version that was read.
  int64_t label = 0;       // That version's table::Label, for messages.
  int commits = 0;         // How many commits the stream has read.
  cdc::ColumnLinks columns;
};

// What a flow has learned from the files under one stream's path, for use in later batches.
struct PathState {
  std::vector<table::Field> columns;
  std::string note;                         // The file format's own, as files::Source::note.
  std::map<std::string, std::string> logs;  // A files::LogMemory.
};

// How far one flow has read each of its streams.
struct FlowCheckpoint {
  std::set<std::string> sources;           // The labels of the flow's streams.
  std::vector<std::string> seen_file_log;  // The paths of the SeenFileLog's lists, oldest first.
  std::map<std::string, PathState> paths;  // For streams of files, by path.
  std::map<std::string, Offset> offsets;   // For streams of tables, by TableInput::label.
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

  std::map<std::string, FlowCheckpoint> flows;  // By name, in lower case.
  bool had_rows = false;   // Whether the table had rows before a pipeline first wrote to it.
  bool is_edited = false;  // Whether anything else has changed the table's rows since then.
  int64_t written = 0;     // The version number of the pipeline's last commit.
  std::optional<Outbox> outbox;
  std::string owner;      // In a quarantine table, the UUID of the table that rejected the records.
  std::string delivered;  // In a quarantine table, the id of the last outbox that was delivered.
  std::string view;       // In a materialized view, a digest of the view's definition and inputs.
  // The last batch's LoggedRun::ToText, in case the process died before logging the batch.
  std::string last_batch;
};

}  // namespace tarn::pipeline
