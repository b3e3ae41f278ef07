#pragma once

#include "cdc/change_log/column_lineage.h"
#include "cdc/state/state.h"
#include "engine/files/change_log.h"

namespace tarn::cdc {

// The change feeds and change logs from which a query's rows come. A feed or a log that the query
// only aggregates, or only looks up in a join, is not among them.
struct Sources {
  // One scan of CHANGES(table).
  struct Feed {
    table::TablePtr table;
    std::vector<table::Field> columns;
    // The range of versions that is read. Both are nothing if the range is empty.
    std::optional<table::Version> first_version;
    std::optional<table::Version> last_version;
    bool removes_rows = false;      // Whether a version in the range may delete or update rows.
    bool uses_change_type = false;  // Whether the query reads _change_type.
  };

  // `plan` is the bound query, before it is optimized.
  static Sources Of(const dd::LogicalOperator& plan);

  // Fails if the query hides which of a feed's rows are deletes. `advice` says what to write.
  void CheckReadsChangeType(const char* advice) const;

  // Advances `offsets` past the feeds' last versions. Fails if a feed cannot continue from the
  // version that `target` last applied, or if FollowColumns refuses a change to the feed's columns.
  // `next` is the target's schema after the commit.
  void FollowFeeds(const std::optional<std::string>& partial_feed, const table::Table& target,
                   const table::Schema& next, std::map<std::string, FeedOffset>& offsets,
                   std::vector<std::string>& warnings) const;

  // Describes to each log the table that is to take the log's events.
  void BeginLogs(ClientContext& context, files::ChangeLog::Replica replica) const;

  std::vector<Feed> feeds;
  std::vector<std::shared_ptr<files::ChangeLog>> logs;
  ColumnLineage lineage;  // Set only if there are logs.
};

// Fails if `target` has rows and the statement has read a feed whose early history has expired,
// because that feed may lack deletes. `partial_feed` names such a feed, as in engine::Tables.
void CheckFeedIsWhole(const std::optional<std::string>& partial_feed, const table::Table& target);

}  // namespace tarn::cdc
