#pragma once

#include <set>

#include "engine/files/change_log.h"
#include "engine/files/debezium/connect_types.h"
#include "engine/files/debezium/position.h"

namespace tarn::files::debezium {

// A column of a source table, as events show it.
struct SourceColumn {
  std::string name;
  // Equal for columns of the same type, and empty if the type is unknown. For events without a
  // schema, this is a kind of JSON value, such as "number".
  std::string kind;

  // These are known only from an event's schema.
  std::optional<ConnectType> connect_type;
  std::string default_json;  // Empty if the column has no default.
  bool is_required = false;
};

// The columns of a source table between two changes of its schema.
struct SourceLayout {
  // Null if there is no such column.
  const SourceColumn* Find(std::string_view name) const;

  std::vector<SourceColumn> columns;
  LogPosition first;  // The lowest position of the events that have these columns.
  LogPosition last;   // The highest position of those events.
  // A connector wrote the events, so these are all of the table's columns.
  bool is_complete = false;
};

// The layouts that one source table has had. Change events do not report ALTER TABLE, so this class
// compares layouts to work out whether a column was added, dropped or renamed.
class LayoutHistory {
 public:
  // What the user has said about the source's columns. Keys and set members are in lower case.
  struct ColumnHints {
    std::map<std::string, std::string> renamed;  // From old name to new name.
    std::set<std::string> dropped;
    std::set<std::string> provided;  // The columns of the provided schema.
  };

  // Adds a layout, or extends the positions of an equal layout that is already known.
  void Add(SourceLayout layout);
  const std::vector<SourceLayout>& all() const { return layouts_; }

  // Loads the layout that earlier batches saved. `memory` is null if they saved no layout.
  void Restore(const Json* memory, const ChangeLog::Replica& replica, const ColumnHints& hints);
  // The newest layout and the dropped columns, for Restore.
  Json Save() const;

  // Fails if a column may have been renamed, if a column was added with a default that the events
  // do not give, or if a column has taken the name of a dropped column whose values the replica
  // has.
  void Check(const ChangeLog::Replica& replica, const ColumnHints& hints) const;

  // The column's default in the first layout that has the column. Null if there is no default that
  // can be trusted.
  table::Literal DefaultOf(const table::Field& column) const;

  // If the source has dropped a column called `name` and later added another, a position between
  // the two changes.
  std::optional<LogPosition> ReplacedAt(const std::string& name) const;

 private:
  // A column that the source has dropped.
  struct Drop {
    LogPosition last;      // The highest position of the events that lack the column.
    bool is_back = false;  // An earlier batch has already seen a new column of the same name.
  };

  // The restored layout and the complete layouts, sorted by first position.
  std::vector<const SourceLayout*> InOrder() const;
  void FindDrops();
  void CheckReplaced(const std::string& name, const Drop& drop, const ChangeLog::Replica& replica,
                     const ColumnHints& hints) const;
  void CheckNotRenamed(const SourceColumn& gone, const SourceColumn& added,
                       const ChangeLog::Replica& replica) const;

  std::vector<SourceLayout> layouts_;
  std::optional<SourceLayout> restored_;  // The newest layout of earlier batches.
  std::map<std::string, Drop> drops_;     // By column name, in lower case.
};

}  // namespace tarn::files::debezium
