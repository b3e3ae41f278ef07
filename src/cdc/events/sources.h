#pragma once

#include "cdc/change_log/column_lineage.h"
#include "cdc/state/state.h"
#include "engine/files/change_log.h"

namespace tarn::cdc {

// The feeds and the change logs from which a query's rows come. One that the query only looks up,
// or aggregates, is not among them.
struct Sources {
  struct Feed {
    table::TablePtr table;
    std::vector<table::Field> columns;
    std::optional<table::Version> first_version;
    std::optional<table::Version> last_version;
    bool removes_rows = false;
    bool uses_change_type = false;
  };

  // `plan` is the query as it was bound.
  static Sources Of(const dd::LogicalOperator& plan);

  // Fails if the query hides which of a feed's rows are deletes. `advice` says what to write.
  void CheckTellsDeletes(const char* advice) const;

  // Fails if a feed does not go on from what `target` had of it before, or its columns have changed
  // as FollowColumns refuses. Else it moves `marks` on. `next` is the target's next schema.
  void FollowFeeds(const std::optional<std::string>& partial_feed, const table::Table& target,
                   const table::Schema& next, std::map<std::string, FeedMark>& marks,
                   std::vector<std::string>& warnings) const;

  // Tells each log of the table that is to take its events.
  void BeginLogs(ClientContext& context, files::ChangeLog::Replica replica) const;

  std::vector<Feed> feeds;
  std::vector<std::shared_ptr<files::ChangeLog>> logs;
  Lineage lineage;  // only if there are logs
};

// Fails if the statement has read a feed without its early history, which `target`'s rows need.
// `partial_feed` is the name of such a feed, as in engine::Tables.
void CheckFeedIsWhole(const std::optional<std::string>& partial_feed, const table::Table& target);

}  // namespace tarn::cdc
