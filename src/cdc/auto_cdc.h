#pragma once

#include "cdc/uncommitted_write.h"
#include "engine/duck/query/sink.h"

namespace tarn::cdc {

// Whether `name` is among `names`, ignoring case.
bool ContainsName(std::span<const std::string> names, std::string_view name);

// The columns that a clause selects: those in `names` or, with `except`, all the others.
struct Selection {
  bool Has(std::string_view column) const { return ContainsName(names, column) != except; }

  bool except = true;
  std::vector<std::string> names;
};

// The clauses of an AUTO CDC INTO statement or flow.
struct AutoCdcClauses {
  AutoCdcClauses Copy() const;
  // Whether the target stores the source's column of that name.
  bool Stores(std::string_view column) const;

  std::vector<std::string> keys;           // KEYS
  ParsedExpr sequence;                     // SEQUENCE BY
  ParsedExpr delete_when;                  // APPLY AS DELETE WHEN. May be null.
  ParsedExpr truncate_when;                // APPLY AS TRUNCATE WHEN. May be null.
  Selection columns;                       // COLUMNS
  std::optional<Selection> ignore_null;    // IGNORE NULL UPDATES
  std::optional<std::string> list_column;  // COLUMNS TO UPDATE
  std::optional<Selection> tracked;        // TRACK HISTORY. Set only, and always, for type 2.
  bool is_snapshot = false;                // FROM SNAPSHOT
  bool allows_empty = false;               // The source's option 'allow_empty'.

  // Whether the source is a change log itself, rather than a query on a change log.
  bool reads_log = false;
  // Whether `truncate_when` is the change log's default, rather than a clause that the user wrote.
  bool truncates_by_default = false;
};

// Where AUTO CDC gets its events. The default methods suit a statement, and a pipeline overrides
// them.
class EventSource {
 public:
  virtual ~EventSource() = default;

  // Returns the relation that holds the events. A source that has no types of its own should give
  // the `expected` columns.
  virtual TableRefPtr Rows(std::vector<table::Field> expected) const = 0;

  // The names of the two hidden columns that give each event's file and its line or row in that
  // file, if the source has such columns.
  virtual std::optional<std::pair<std::string, std::string>> origin() const = 0;

  // Runs `query`, which selects from Rows, into `sink`.
  virtual void Drain(ClientContext& context, QueryNodePtr query, duck::Sink& sink) const;

  // Whether the caller records how far source tables have been read. If not, State::feeds does.
  virtual bool has_own_offsets() const { return false; }

  // For FROM SNAPSHOT. False if the source gives only its columns, and so must not be mistaken for
  // the snapshot of an empty table.
  virtual bool has_snapshot() const { return true; }

  // The sequence of a snapshot that has no rows. By default only a constant SEQUENCE BY gives one.
  virtual std::optional<Value> SequenceOfEmptySnapshot(ClientContext& context,
                                                       const AutoCdcClauses& clauses) const;
};

// The table that AUTO CDC writes, which need not exist yet.
class TargetTable {
 public:
  virtual ~TargetTable() = default;

  // Null if the table has yet to be created.
  virtual const table::TablePtr& table() const = 0;

  // Stages a new table, which its first commit then creates.
  virtual table::TablePtr Create(const table::NewTable& inferred) = 0;

  // The columns that the user has declared, which Create adds to the inferred ones.
  virtual std::vector<table::Field> DeclaredColumns() const { return {}; }
};

// Whether the source's deletes are applied. False if there is no APPLY AS DELETE WHEN, or if its
// condition uses no column, as in WHEN false.
bool AppliesDeletes(const AutoCdcClauses& clauses);

// Works out what the source's events do to the table, and writes the new files. The caller commits
// them.
UncommittedWrite RunAutoCdc(ClientContext& context, const AutoCdcClauses& clauses,
                            const EventSource& source, TargetTable& table,
                            table::PendingFiles& pending);

}  // namespace tarn::cdc
