#pragma once

#include "cdc/auto_cdc.h"

// A mirror is an INSERT that applies a change feed by key. It shares Apply with AUTO CDC, but keeps
// no version maps, tombstones or other state.
namespace tarn::cdc {

// The aliases under which a feed's change type and ordinal are added to a mirror's query.
constexpr std::array kMirrorColumns = {"__tarn_mirror_change_type", "__tarn_mirror_ordinal"};

// The options of a mirror, which is an INSERT in 'merge-on-read' mode.
struct Mirror {
  std::optional<std::string> change_type_column;
  std::optional<std::string> sequence_column;
  std::optional<std::vector<std::string>> equality_columns;

  // Whether the query's last two columns are the kMirrorColumns.
  bool has_feed_columns = false;
};

// The table that a mirror writes. Its methods are given the query's columns without the control
// columns, which are those that give an event's change type and sequence.
class MirrorTarget {
 public:
  virtual ~MirrorTarget() = default;

  // Null until Evolve has created the table.
  virtual const table::TablePtr& table() const = 0;

  // Returns the schema that the table needs in order to store these columns.
  virtual table::Schema Evolve(const std::vector<std::string>& names, const Types& types) = 0;

  // Returns each column's position in the schema that Evolve gave, or engine::kNowhere for a column
  // that has no type yet.
  virtual std::vector<size_t> Place(const std::vector<std::string>& names) const = 0;
};

// Works out what a feed does to the target, by key, and writes the new files. The caller commits
// them.
UncommittedWrite RunMirror(ClientContext& context, const Mirror& mirror, MirrorTarget& target,
                           QueryNodePtr feed, table::PendingFiles& pending,
                           const duck::Drainer& drain = duck::DrainAll);

}  // namespace tarn::cdc
