#pragma once

#include "bridge/duckdb.h"
#include "cdc/counts.h"
#include "table/table.h"

namespace tarn::cdc {

// A list of columns, or all but those.
struct Selection {
  bool except = true;
  std::vector<std::string> names;
};

// The clauses of AUTO CDC INTO.
struct Flow {
  std::vector<std::string> keys;
  ParsedExpr sequence;
  ParsedExpr delete_when;  // may be null
  Selection columns;
  std::optional<Selection> ignore_null;
};

struct Endpoints {
  table::TablePtr table;  // null if the target has yet to be created
  std::function<table::TablePtr(const table::Definition&)> create;

  // Gives the source. An untyped one should have the `expected` columns, with those types. The
  // columns named by `origin`, if it has them, give each event's file and place.
  std::function<TableRefPtr(std::vector<table::Field> expected)> source;
  std::pair<std::string, std::string> origin;
};

struct Report {
  Counts counts;
  std::optional<table::Version> version;  // none if nothing changed
};

// Applies the source to the target as type 1, in one commit.
Report RunAutoCdc(ClientContext& context, const Flow& flow, const Endpoints& endpoints);

}  // namespace tarn::cdc
