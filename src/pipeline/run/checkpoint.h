#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cdc/state/state.h"

// How far a table's flows have got. It is part of the table's state, and so is committed with the
// rows that it accounts for. docs/internals/on-disk-layout.md describes it.
namespace tarn::pipeline {

// The last version of a table that a stream has read.
struct Offset {
  static constexpr int64_t kBeforeFirst = -1;  // the id, if the table had no version

  // Where the unread versions start in the table's `line`; nothing if that is no longer known.
  std::optional<size_t> FirstUnread(const std::vector<const table::Version*>& line) const;

  std::string uuid;
  int64_t version_id = 0;
  int64_t label = 0;  // for messages
  int commits = 0;    // how many it has read
  cdc::ColumnLinks columns;
};

// What the files of one path have shown so far.
struct FileMemory {
  std::vector<table::Field> columns;
  std::string note;                         // the format's own
  std::map<std::string, std::string> logs;  // as files::LogMemory
};

struct FlowCheckpoint {
  std::set<std::string> sources;           // the labels of its streams
  std::vector<std::string> seen_file_log;  // the paths of the lists of files read, oldest first
  std::map<std::string, FileMemory> paths;
  std::map<std::string, Offset> offsets;  // by label
};

// Rejected records that have yet to reach the quarantine table.
struct Outbox {
  std::string id;
  std::vector<table::DataFile> files;
  bool replaces = false;  // the rows that it has, when all the input has been read again
};

struct Checkpoint {
  static Checkpoint From(const cdc::State& state, const table::Table& table);
  void SaveTo(cdc::State& state) const;

  std::map<std::string, FlowCheckpoint> flows;  // by name, in lower case
  bool had_rows = false;                        // before a pipeline first wrote it
  bool is_edited = false;                       // something else has changed its rows since
  int64_t written = 0;                          // the number of the pipeline's last commit
  std::optional<Outbox> outbox;
  std::string owner;       // in a quarantine table, the UUID of the table whose rejects it has
  std::string delivered;   // in a quarantine table, the id of the last outbox
  std::string view;        // in a materialized view, a digest of its definition and inputs
  std::string last_batch;  // as a LoggedRun's text, in case the process died before logging it
};

}  // namespace tarn::pipeline
