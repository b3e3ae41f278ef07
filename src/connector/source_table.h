#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/table/schema/schema.h"

// The tables and rows of a source database, in the same terms for every kind of database.
namespace tarn::connector {

// One value of a row. Its text is in the form that text_values.h reads.
struct Cell {
  enum Kind : uint8_t {
    kNull,
    kText,
    kNumber,     // Only a RowDecoder gives these. See UsedColumns::types.
    kUnchanged,  // An update kept the value, and the log does not repeat it.
    kPatch,      // An update edited a JSON value. The text is as json_patch.h has it.
  };

  bool operator==(const Cell&) const = default;
  // Whether the value depends on the one that the row had before.
  bool is_relative() const { return kind == kUnchanged || kind == kPatch; }

  Kind kind = kNull;
  std::string_view text;
  // An integer, a decimal's digits, days or microseconds since 1970, or the bits of a double.
  int64_t number = 0;
};

// Lasts through renames. A column that is added later has a higher id.
using ColumnId = int64_t;

// A column of a source table.
struct Column {
  ColumnId id = 0;
  std::string name;
  table::Type type;  // The type that suits the column's values.
  // Whether the column has numbers of any size, so that `type` may not hold them all.
  bool is_unbounded = false;
  std::optional<std::vector<std::string>> labels;  // An enum's values, sorted.
  // The value in the rows that are older than the column. Nothing stands for null.
  std::optional<std::string> older_rows;
};

inline std::vector<std::string> NamesOf(const std::vector<Column>& columns) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

// A relation that stores rows: a plain table, or one partition of a partitioned table. The log
// names parts, and not tables.
using PartId = uint64_t;
constexpr PartId kEveryPart = 0;

// A table as the source's catalog describes it.
struct SourceTable {
  std::string FullName() const { return schema + "." + name; }

  uint64_t id = 0;  // Lasts through renames.
  std::string schema;
  std::string name;
  std::vector<Column> columns;
  ColumnId last_column_id = 0;       // The next column will have a higher id than this one, too.
  std::vector<std::string> omitted;  // The names of the columns that the log does not carry.
  // The sets of column ids that identify a row at every moment, and that the log gives for every
  // update and delete. The best comes first.
  std::vector<std::vector<ColumnId>> keys;
  bool sends_old_rows = false;  // Whether the log gives the whole old row.
  std::vector<PartId> parts;
  int64_t estimated_rows = 0;
  bool is_logged = false;  // Whether the table's changes are being sent to this replica.
  // Why the table cannot be replicated, with the statement that fixes it.
  std::optional<std::string> problem;
  std::optional<std::string> warning;  // What else a user should know before the first copy.
  // All that the connector knows of the table, as JSON. It changes whenever the table does.
  std::string details;
};

}  // namespace tarn::connector
