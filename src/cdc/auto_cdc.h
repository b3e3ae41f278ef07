#pragma once

#include "cdc/counts.h"
#include "cdc/state/state.h"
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

// How a pipeline takes part in an apply.
struct Hooks {
  duck::Drainer drain = duck::DrainAll;
  // If set, it makes the commit, even one that changes no row. A mirror gives it no state.
  std::function<void(const State*, const Counts&, table::Change&, table::PendingFiles&)> commit;
  bool is_rehearsal = false;  // the source has no rows, and is no snapshot of an empty table
};

struct Endpoints {
  table::TablePtr table;  // null if the target has yet to be created
  std::function<table::TablePtr(const table::NewTable&)> create;
  std::vector<table::Field> declared;  // the columns that `create` adds to any definition

  // Gives the source. An untyped one should have the `expected` columns, with those types.
  std::function<TableRefPtr(std::vector<table::Field> expected)> source;
  // Its hidden columns that give each event's file and place, if it has them.
  std::optional<std::pair<std::string, std::string>> origin;
  // The sequence of a snapshot that has no rows to give it, if that can be told otherwise.
  std::function<std::optional<Value>()> empty_sequence;
  Hooks hooks;
};

struct Report {
  Counts counts;
  std::optional<table::Version> version;  // none if nothing changed
};

// Whether the flow applies its source's deletes, as against having no clause for them or one that
// is never true.
bool AppliesDeletes(const Flow& flow);

// Applies the source to the target, in one commit.
Report RunAutoCdc(ClientContext& context, const Flow& flow, const Endpoints& endpoints);

}  // namespace tarn::cdc
