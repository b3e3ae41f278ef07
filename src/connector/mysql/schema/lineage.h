#pragma once

#include "base/json.h"
#include "connector/database.h"
#include "connector/mysql/schema/statement.h"

namespace tarn::connector::mysql {

// Gives tables and columns ids that last through renames, which MySQL itself does not.
//
// Whatever has had its name since the replica began has a hash of that name for its id. So only the
// work of the log's statements is recorded, and every reader of the log arrives at the same ids.
struct Lineage {
  // The ids of the columns that the log has added start here.
  static constexpr ColumnId kFirstAddedId = ColumnId{1} << 62;

  // What the log has done to one column.
  struct Column {
    ColumnId id = 0;
    bool is_vacant = false;    // Whether no column has the name. The next to take it gets `id`.
    int modifications = 0;     // Counts MODIFY and CHANGE.
    bool was_lenient = false;  // Whether the last of those could have changed values to fit.
    Position added_at = 0;
    Position default_set_at = 0;
    DefaultClause initial;  // Gave the older rows of an added column their value.
  };

  // What the log has done to one table.
  struct Table {
    // `name` may have any case.
    Column Find(std::string_view name) const;

    PartId id = 0;
    Position changed_at = 0;
    ColumnId added_columns = 0;
    std::map<std::string, Column> columns;  // By name, in lower case.
  };

  // The statement that an edit is a part of.
  struct Cause {
    Position position = 0;
    std::string_view gtid;
    bool is_strict = true;
  };

  static Lineage Parse(const Json& json);
  Json Print() const;

  Table Find(const QualifiedName& name) const;
  // Records an edit, if it is of a table that `takes`, or that has been recorded before.
  void Apply(const TableEdit& edit, const Cause& cause, const Database::TableFilter& takes);

  uint64_t seed = 0;        // Differs each time that a replica starts afresh.
  Position changed_at = 0;  // The last statement that may have changed what the catalog shows.
  std::map<std::string, uint64_t> schema_seeds;  // For the schemas that have been dropped.
  std::map<QualifiedName, Table> tables;
};

// NOLINTBEGIN(readability-identifier-naming): the JSON library looks for these names
void to_json(Json& json, const Lineage::Column& column);
void from_json(const Json& json, Lineage::Column& column);
// NOLINTEND(readability-identifier-naming)

}  // namespace tarn::connector::mysql
