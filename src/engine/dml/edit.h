#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/table.h"

// UPDATE, DELETE and MERGE, for every format.
namespace tarn::engine {

struct Assignment {
  std::vector<std::string> column;  // a path through structs; none to go by position
  ParsedExpr value;                 // may be DEFAULT
};

// One WHEN clause. The first that applies to a row is taken.
struct Action {
  enum When : uint8_t { kMatched, kNotInTarget, kNotInSource };
  enum Verb : uint8_t { kNothing, kUpdate, kDelete, kInsert };

  When when = kMatched;
  Verb verb = kNothing;
  ParsedExpr condition;  // may be null
  std::vector<Assignment> assignments;
  bool all_from_source = false;  // as in UPDATE SET *
};

// UPDATE and DELETE are an edit of one kMatched action.
struct Edit {
  std::string command;  // as in "MERGE"
  std::string alias;    // of the target
  TableRefPtr source;   // may be null; it has an alias if an action must tell it from the target
  ParsedExpr on;        // may be null
  std::vector<Action> actions;
  dd::CommonTableExpressionMap with;
  bool removes_whole_files = false;  // for an overwrite, whose files tell its changes
};

// A change that has yet to be committed.
struct Edited {
  table::Change change;
  std::vector<table::FileRows> deleted_rows;  // not those that an update replaces
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
};

// Writes the edit's new rows, and finds those that go. Fails if it would change one row twice.
Edited RunEdit(ClientContext& context, const table::TablePtr& table, const Edit& edit,
               table::PendingFiles& pending);

// The deletion of every row in `files`, which were found by looking at the whole table.
Edited RemoveFiles(ClientContext& context, const table::Table& table,
                   std::vector<table::LiveFilePtr> files);

}  // namespace tarn::engine
