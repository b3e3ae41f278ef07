#pragma once

#include <set>

#include "engine/files/change_log.h"
#include "engine/files/debezium/logical.h"
#include "engine/files/debezium/position.h"

namespace tarn::files::debezium {

struct SourceColumn {
  std::string name;
  // Equal for columns of one type; empty if unknown. Without a schema it is a kind of JSON value.
  std::string kind;

  // These are known only from an event's schema.
  std::optional<Logical> logical;
  std::string default_json;  // empty if the column has no default
  bool is_required = false;
};

// The columns of a source table between two changes of its schema.
struct Layout {
  // Null if there is no such column.
  const SourceColumn* Find(std::string_view name) const;

  std::vector<SourceColumn> columns;
  Position first;  // of the events that have these columns
  Position last;
  bool is_whole = false;  // a connector wrote them, so they are all of the table's columns
};

// The layouts that one source table has had. Events tell of no ALTER TABLE, so whether a column was
// added, dropped or renamed has to be worked out from these.
class Layouts {
 public:
  // What the user has said of the source's columns. Names are in lower case.
  struct Said {
    std::map<std::string, std::string> renamed;  // the new name of each old one
    std::set<std::string> dropped;
    std::set<std::string> provided;  // in a 'schema'
  };

  void Add(Layout layout);
  const std::vector<Layout>& all() const { return layouts_; }

  // Takes the layout that earlier batches left. `memory` is null if nothing is remembered.
  void Restore(const Json* memory, const ChangeLog::Replica& replica, const Said& said);
  Json Save() const;

  // Fails if a column may have been renamed, was added with a value that events do not give, or has
  // taken the name of a dropped one whose values the replica has.
  void Check(const ChangeLog::Replica& replica, const Said& said) const;

  // The column's default when it first appears; null if it has none that can be trusted.
  table::Literal DefaultOf(const table::Field& column) const;

  // If the source has dropped a column of that name and added another: a position between the two.
  std::optional<Position> ReplacedAt(const std::string& name) const;

 private:
  struct Drop {
    Position last;         // of the events that lack the column
    bool is_back = false;  // an earlier batch has had the later column of its name
  };

  std::vector<const Layout*> InOrder() const;
  void FindDrops();
  void CheckReplaced(const std::string& name, const Drop& drop, const ChangeLog::Replica& replica,
                     const Said& said) const;
  void CheckNotRenamed(const SourceColumn& gone, const SourceColumn& added,
                       const ChangeLog::Replica& replica) const;

  std::vector<Layout> layouts_;
  std::optional<Layout> remembered_;
  std::map<std::string, Drop> drops_;  // by name, in lower case
};

}  // namespace tarn::files::debezium
