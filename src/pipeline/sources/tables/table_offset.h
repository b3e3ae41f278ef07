#pragma once

#include "pipeline/run/checkpoint.h"

namespace tarn::pipeline {

// How far a stream has read a source table.
struct TableOffset {
  // The `version_id` of a table that had no version yet.
  static constexpr int64_t kBeforeFirst = -1;

  // Returns the index of the first unread version in `ancestry`, which is the table's
  // table::Ancestry. Returns nothing if that is no longer known, as after an expiry or a rollback.
  std::optional<size_t> FirstUnread(const std::vector<const table::Version*>& ancestry) const;

  std::string uuid;        // The source table's UUID.
  int64_t version_id = 0;  // The last version that was read.
  int64_t label = 0;       // That version's table::Label, for messages.
  int commits = 0;         // How many commits the stream has read.
  cdc::ColumnLinks columns;
};

// The offsets of a flow's streams of tables, by TableStream::label.
using TableOffsets = std::map<std::string, TableOffset>;

TableOffsets ParseTableOffsets(const Offset& offset);
Offset ToOffset(const TableOffsets& offsets);

}  // namespace tarn::pipeline
