#include "cdc/events/sources.h"

#include <duckdb/planner/operator/logical_cte.hpp>
#include <duckdb/planner/operator/logical_cteref.hpp>

#include "base/text.h"
#include "base/warning_counter.h"
#include "engine/changes/feed.h"
#include "format/table/history/versions.h"

namespace tarn::cdc {
namespace {

using Operator = dd::LogicalOperatorType;
using Ctes = std::map<idx_t, const dd::LogicalOperator*>;

Sources::Feed Describe(const engine::Feed& feed, const dd::LogicalGet& scan) {
  Sources::Feed read{.table = feed.loaded, .columns = feed.columns};
  for (const table::CommitRows& commit : feed.plan.commits) {
    if (!read.first_version) read.first_version = commit.version;
    read.last_version = commit.version;
    read.removes_rows |= !commit.removed.empty() || !commit.change_files.empty();
  }
  read.uses_change_type = std::ranges::any_of(
      scan.GetColumnIds(), [&](const auto& column) { return engine::IsChangeType(feed, column); });
  return read;
}

void Collect(const dd::LogicalOperator& plan, Ctes& ctes, Sources& sources) {
  if (const engine::Feed* feed = engine::FeedOf(plan))
    return sources.feeds.push_back(Describe(*feed, plan.Cast<dd::LogicalGet>()));
  if (auto log = files::ChangeLogOf(plan)) return sources.logs.push_back(std::move(log));
  if (plan.type == Operator::LOGICAL_CTE_REF) {
    if (const auto cte = ctes.extract(plan.Cast<dd::LogicalCTERef>().cte_index.index))
      Collect(*cte.mapped(), ctes, sources);
  } else if (plan.type == Operator::LOGICAL_MATERIALIZED_CTE) {
    ctes[plan.Cast<dd::LogicalCTE>().table_index.index] = plan.children[0].get();
    Collect(*plan.children[1], ctes, sources);
  } else if (plan.type == Operator::LOGICAL_UNION) {
    for (const auto& child : plan.children) Collect(*child, ctes, sources);
  } else if (plan.type != Operator::LOGICAL_AGGREGATE_AND_GROUP_BY && !plan.children.empty()) {
    Collect(*plan.children[0], ctes, sources);
  }
}

// Whether the applied version has been rolled back, rather than expired or kept.
bool IsUndone(const table::Table& table, const FeedOffset& offset) {
  if (VersionWithId(table, offset.version_id) != nullptr) return false;
  const std::vector<const table::Version*> ancestry = table::Ancestry(table, table.current());
  return ancestry.empty() || ancestry.front()->is_first ||
         ancestry.front()->number <= offset.version_number;
}

std::string OffsetKey(const table::Table& source) {
  return AsText(Format("{} {}", source.name(), source.branch()));
}

// A feed that skips versions gets a warning, since the skipped range can still be applied later.
// That is an error once the last applied version has expired.
void CheckNoGap(const Sources::Feed& feed, const FeedOffset& offset, const table::Table& target,
                std::vector<std::string>& warnings) {
  const table::Table& source = *feed.table;
  const std::vector<const table::Version*> ancestry = table::Ancestry(source, source.current());
  const auto first =
      std::ranges::find(ancestry, feed.first_version.value().id, &table::Version::id);
  const auto applied = std::ranges::find(ancestry, offset.version_id, &table::Version::id);
  const bool has_expired = applied == ancestry.end();
  if (first == ancestry.end() || (!has_expired && applied >= first)) return;
  const auto skipped = std::find_if(has_expired ? ancestry.begin() : applied + 1, first,
                                    [&](const table::Version* version) {
                                      return source.history().RecordOf(*version).changes_rows;
                                    });
  if (has_expired && (skipped != first || ancestry.front()->parent_id != offset.version_id)) {
    Fail(sqlstate::kBadState,
         "{1} has the changes of {0} up to version {2}, which has expired, and this feed does not "
         "go on from there. Drop {1}, and apply the whole feed again.",
         source.name(), target.name(), offset.version_number);
  }
  if (skipped == first) return;
  WarnOnce(
      warnings,
      Format(
          "The feed starts at version {2} of {0}, and {1} has yet to get the changes from version "
          "{3} up to that.",
          source.name(), target.name(), table::Label(**first), table::Label(**skipped)));
}

}  // namespace

Sources Sources::Of(const dd::LogicalOperator& plan) {
  Sources sources;
  Ctes ctes;
  Collect(plan, ctes, sources);
  if (!sources.logs.empty()) sources.lineage = ColumnLineage(plan);
  return sources;
}

void Sources::BeginLogs(ClientContext& context, files::ChangeLog::Replica replica) const {
  for (const auto& log : logs) {
    replica.takes = [this, &context, log = log.get()](const std::string& table) {
      return lineage.Takes(context, *log, table);
    };
    log->Begin(replica);
  }
}

void Sources::CheckReadsChangeType(const char* advice) const {
  for (const Feed& feed : feeds) {
    if (feed.uses_change_type || !feed.removes_rows) continue;
    Fail(sqlstate::kBadStatement,
         "The query does not use the _change_type of CHANGES({}), so deleted rows would be stored. "
         "{}",
         feed.table->name(), advice);
  }
}

void Sources::FollowFeeds(const std::optional<std::string>& partial_feed,
                          const table::Table& target, const table::Schema& next,
                          std::map<std::string, FeedOffset>& offsets,
                          std::vector<std::string>& warnings) const {
  // A target whose last applied version still exists needs none of the history before that version.
  const auto goes_on = [&](const Feed& feed) {
    const auto offset = offsets.find(OffsetKey(*feed.table));
    return offset != offsets.end() &&
           VersionWithId(*feed.table, offset->second.version_id) != nullptr;
  };
  if (!std::ranges::all_of(feeds, goes_on)) CheckFeedIsWhole(partial_feed, target);
  for (const Feed& feed : feeds) {
    const table::Table& source = *feed.table;
    const std::string name = OffsetKey(source);
    const auto known = offsets.find(name);
    if (known != offsets.end() &&
        (known->second.uuid != source.uuid() || IsUndone(source, known->second))) {
      Fail(
          sqlstate::kBadState,
          "{0} has been dropped, replaced or rolled back since its version {2} was applied to {1}, "
          "so its feed lacks deletes. Drop {1}, and apply the whole feed again.",
          source.name(), target.name(), known->second.version_number);
    }
    if (!feed.last_version) continue;
    if (known != offsets.end()) CheckNoGap(feed, known->second, target, warnings);
    FeedOffset& offset = offsets[name];
    if (offset.columns.empty())
      offset.columns = LinksAsOf(source, feed.first_version.value().parent_id, target);
    const int64_t number = feed.last_version->number.value_or(0);
    // A feed of an earlier range has that range's older columns, so the links stay as they are.
    if (number < offset.version_number) continue;
    offset = {.uuid = source.uuid(),
              .version_id = feed.last_version->id,
              .version_number = number,
              .columns = FollowColumns(offset.columns, source, feed.columns, target, next)};
  }
}

void CheckFeedIsWhole(const std::optional<std::string>& partial_feed, const table::Table& target) {
  if (!partial_feed || !table::HasRows(target)) return;
  Fail(sqlstate::kBadState,
       "The early history of {0} is gone, so its feed lacks deletes, and {1} already has rows. "
       "Apply the feed to an empty table. If {1} has every change up to a version that remains, "
       "give CHANGES the next as its start.",
       *partial_feed, target.name());
}

}  // namespace tarn::cdc
