#pragma once

#include "pipeline/sources/input.h"
#include "pipeline/sources/tables/table_offset.h"

namespace tarn::pipeline {

// One stream that reads a table, for one batch. A new stream first gives the table's
// current rows, and then what each later commit did.
class TableStream {
 public:
  TableStream(ClientContext& context, const Stream& stream, table::TablePtr table,
              const Value& options, const TableOffsets& offsets);

  // The stream's key in TableOffsets: the table's name, or CHANGES(name).
  const std::string& label() const { return label_; }
  const table::Table& table() const { return *table_; }
  // The key under which the stream's offset was stored. Empty if the stream has yet to start.
  const std::string& stored_label() const { return stored_label_; }

  // The id of the last version that earlier batches have read.
  std::optional<int64_t> last_read() const {
    return offset_ ? std::optional(offset_->version_id) : std::nullopt;
  }

  // Sets the stream to the next commits, and moves `offsets` past those commits. Streams of one
  // table must be given the same `max_bytes`, so that they advance in step.
  void Choose(TableOffsets& offsets, uint64_t max_bytes, BatchPlan& batch) const;
  // Sets the stream to no commits.
  void WithholdRows() const { Bind({table_->schema()}); }
  uint64_t max_bytes() const { return max_bytes_; }

  // Whether the stream's offset in `committed` is so far behind that it should be committed again.
  // The table's maintenance keeps every version from that offset on.
  bool IsFarAheadOf(const TableOffsets& committed) const;

  // Adds the unread versions to `backlog`.
  void Measure(Backlog& backlog) const;
  // Whether the stream has read rows or changes that starting again would not give. `needs_history`
  // says that the flow needs a feed's past changes, and not just the current rows.
  bool HasLost(bool needs_history) const;

 private:
  // What to do with a commit that changes or deletes rows.
  enum OnChange : uint8_t { kFail, kSkipRows, kSkipCommit };

  // Returns the index in `ancestry_` of the first unread version. Fails if that is not known.
  size_t FirstUnread() const;
  table::CommitRows RowsOf(size_t position) const;
  std::vector<table::FileRows> InsertedBy(const table::CommitRows& commit,
                                          const table::VersionRecord& record) const;
  void Bind(table::ChangePlan plan) const;

  ClientContext& context_;
  const Stream& stream_;
  table::TablePtr table_;
  table::TablePtr committed_;  // Differs from `table_` in a dry run.
  std::string label_;
  std::vector<const table::Version*> ancestry_;  // The table's versions, oldest first.
  std::optional<TableOffset> offset_;
  std::string stored_label_;  // Differs from `label_` after a rename, or a switch to CHANGES.
  uint64_t max_bytes_;
  bool quarantines_;
  OnChange on_change_;
};

}  // namespace tarn::pipeline
