#pragma once

#include "cdc/uncommitted_write.h"
#include "engine/duck/query/sink.h"

namespace tarn::cdc {

// Whether `name` is among `names`, in any case.
bool Lists(std::span<const std::string> names, std::string_view name);

// A list of columns, or all but those.
struct Selection {
  bool Has(std::string_view column) const { return Lists(names, column) != except; }

  bool except = true;
  std::vector<std::string> names;
};

// The clauses of AUTO CDC INTO.
struct Flow {
  Flow Copy() const;
  // Whether the target takes that column of the source.
  bool Stores(std::string_view column) const;

  std::vector<std::string> keys;
  ParsedExpr sequence;
  ParsedExpr delete_when;    // may be null
  ParsedExpr truncate_when;  // may be null
  Selection columns;
  std::optional<Selection> ignore_null;
  std::optional<std::string> list_column;  // of COLUMNS TO UPDATE
  std::optional<Selection> tracked;        // for type 2
  bool is_snapshot = false;
  bool allows_empty = false;

  // The source is a change log itself, and no query on one.
  bool reads_log = false;
  bool truncates_by_default = false;  // `truncate_when` is the log's own, and no clause
};

// Where AUTO CDC gets its events. The defaults suit a statement, and a pipeline overrides them.
class EventSource {
 public:
  virtual ~EventSource() = default;

  // The events. A source that has no types of its own should give the `expected` columns.
  virtual TableRefPtr Rows(std::vector<table::Field> expected) const = 0;

  // The names of the hidden columns that give each event's file and its place there, if any.
  virtual std::optional<std::pair<std::string, std::string>> origin() const = 0;

  // Runs a query on Rows into the sink.
  virtual void Drain(ClientContext& context, QueryNodePtr query, duck::Sink& sink) const;

  // Whether the caller records how far source tables have been read. If not, the flow state does.
  virtual bool has_own_offsets() const { return false; }

  // For a flow that takes snapshots. False if the source only shows its columns, and so must not be
  // taken for the snapshot of an empty table.
  virtual bool has_snapshot() const { return true; }

  // The sequence of a snapshot that has no rows. By default only a constant SEQUENCE BY gives one.
  virtual std::optional<Value> SequenceOfEmptySnapshot(ClientContext& context,
                                                       const Flow& flow) const;
};

// The table that AUTO CDC writes, which need not exist yet.
class TargetTable {
 public:
  virtual ~TargetTable() = default;

  // Null if the table has yet to be created.
  virtual const table::TablePtr& table() const = 0;

  // Stages the table, which its first commit then creates.
  virtual table::TablePtr Create(const table::NewTable& inferred) = 0;

  // The columns that Create adds to whatever it is given.
  virtual std::vector<table::Field> DeclaredColumns() const { return {}; }
};

// Whether the flow applies its source's deletes, as against having no clause for them or one that
// is never true.
bool AppliesDeletes(const Flow& flow);

// Works out what the source's events do to the table, and writes the new files. Commits nothing.
UncommittedWrite RunAutoCdc(ClientContext& context, const Flow& flow, const EventSource& source,
                            TargetTable& table, table::PendingFiles& pending);

}  // namespace tarn::cdc
