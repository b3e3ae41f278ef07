#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// Runs UPDATE, DELETE and MERGE on a table of any format. Nothing here commits.
namespace tarn::engine {

// One `column = value` of an UPDATE, or one value of a MERGE's INSERT.
struct Assignment {
  // The column's name, then the names of any struct fields. If it is empty, the value is assigned
  // by position.
  std::vector<std::string> column;
  ParsedExpr value;  // May be DEFAULT.
};

// One WHEN clause of a MERGE. Each row takes the first clause that applies to it.
struct MergeAction {
  enum When : uint8_t { kMatched, kNotInTarget, kNotInSource };
  enum Verb : uint8_t { kNothing, kUpdate, kDelete, kInsert };

  When when = kMatched;
  Verb verb = kNothing;
  ParsedExpr condition;  // May be null.
  std::vector<Assignment> assignments;
  bool all_from_source = false;  // True for UPDATE SET * and INSERT *.
};

// A parsed UPDATE, DELETE or MERGE. An UPDATE or a DELETE has a single kMatched action.
struct Edit {
  std::string command;  // Such as "MERGE".
  std::string alias;    // The target's alias.
  // May be null. The source has an alias if an action must tell it from the target.
  TableRefPtr source;
  ParsedExpr on;  // The join condition, or a filter if there is no source. May be null.
  std::vector<MergeAction> actions;
  dd::CommonTableExpressionMap with;
  // Set for an overwrite, whose added and removed files show its changes without change files.
  bool removes_whole_files = false;
};

// What an edit did: a change that has yet to be committed, and its row counts.
struct EditResult {
  table::Change change;
  std::vector<table::FileRows> deleted_rows;  // Excludes the rows that an update replaces.
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
};

// Writes the edit's new rows, and finds the rows that it removes. Fails if the edit would change
// one row twice.
EditResult RunEdit(ClientContext& context, const table::TablePtr& table, const Edit& edit,
                   table::PendingFiles& pending);

// Deletes every row in `files`. For conflict detection, the statement counts as having read the
// whole table.
EditResult RemoveFiles(ClientContext& context, const table::Table& table,
                       std::vector<table::LiveFilePtr> files);

}  // namespace tarn::engine
