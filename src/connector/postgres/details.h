#pragma once

#include "base/json.h"
#include "connector/database.h"

namespace tarn::connector::postgres {

// What SourceTable::details holds for a PostgreSQL table. The log has no message for a change of
// schema, so such changes are found by comparing these. A column's id is its attnum in the table,
// which may differ from its attnum in a partition.
struct Details {
  // A column that the log carries.
  struct Attribute {
    ColumnId id = 0;
    std::string name;
    Json type;  // As ColumnTypes::Describe gives it.
  };

  // A plain table, or a leaf partition.
  struct Part {
    PartId id = 0;
    std::string name;  // Qualified, and quoted for SQL.
    std::string file;  // The relfilenode, which a rewrite changes.
    // The xmin of each row of pg_inherits above the part, which changes if it is attached again.
    std::string links;
    bool was_created_in_place = false;  // Whether it has always been a part of this table.
    std::string membership;  // Changes if the part's changes may have gone unpublished for a time.
    std::string filter;      // The publication's row filter in SQL, or empty.
    // Each column's id, and the xmin of its row in pg_attribute, in the part's own order.
    std::vector<std::pair<ColumnId, std::string>> columns;
  };

  // The columns that the table has had lately. The catalog is ahead of the log, so changes that
  // were logged with those columns may be yet to come.
  struct Past {
    Position until = 0;  // No such change is at or after this position. 0 if there is no past.
    std::map<std::string, ColumnId> names;
    std::set<ColumnId> added;
  };

  static Details Parse(const std::string& text);
  std::string Print() const;

  const Attribute* FindColumn(ColumnId id) const;
  const Part* FindPart(PartId id) const;

  uint64_t id = 0;
  std::vector<Attribute> columns;
  ColumnId last_id = 0;          // The highest attnum so far.
  std::set<ColumnId> dropped;    // The attnums of dropped columns.
  std::set<ColumnId> uncertain;  // The columns whose older rows differ between partitions.
  // Each key, with the OID of its constraint or its index.
  std::map<std::vector<ColumnId>, std::string> keys;
  std::vector<Part> parts;
  Past past;
};

// Returns why the rows that were right under `before` may be wrong under `now`, if they may.
// `is_blank` says whether a new partition has no rows, no writers and no earlier changes in the
// log.
std::optional<std::string> FindDoubt(const Details& before, const Details& now,
                                     std::span<const ColumnId> key,
                                     const std::function<bool(const Details::Part&)>& is_blank);

// Returns the past of `now`. `mark` is Database::Mark.
Details::Past PastOf(const Details& before, const Details& now,
                     const std::function<Position()>& mark);

// Returns the id of each of the layout's columns. Fails with kMustCopy if that is in doubt.
std::vector<ColumnId> MatchColumns(const Details& details, const RowLayout& layout);

}  // namespace tarn::connector::postgres
