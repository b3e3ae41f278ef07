#pragma once

#include "cdc/auto_cdc.h"

namespace tarn::cdc {

constexpr std::array kMirrorColumns = {"__tarn_mirror_change_type", "__tarn_mirror_ordinal"};

// The options of INSERT in 'merge-on-read' mode.
struct Mirror {
  std::optional<std::string> change_type_column;
  std::optional<std::string> sequence_column;
  std::optional<std::vector<std::string>> equality_columns;

  // The query's last columns are the change type and the order of its feed, as in kMirrorColumns.
  bool has_feed_columns = false;
};

// The table that a mirror writes. Its methods see the query's columns without the control columns.
class MirrorTarget {
 public:
  virtual ~MirrorTarget() = default;

  // Null until Evolve has created the table.
  virtual const table::TablePtr& table() const = 0;

  // The schema that the table is to have, so that it can take these columns.
  virtual table::Schema Evolve(const std::vector<std::string>& names, const Types& types) = 0;

  // The position in that schema of each column, or engine::kNowhere for one that has no type yet.
  virtual std::vector<size_t> Place(const std::vector<std::string>& names) const = 0;
};

// Works out what a feed does to the target, by key, and writes the new files. Commits nothing.
UncommittedWrite RunMirror(ClientContext& context, const Mirror& mirror, MirrorTarget& target,
                           QueryNodePtr feed, table::PendingFiles& pending,
                           const duck::Drainer& drain = duck::DrainAll);

}  // namespace tarn::cdc
