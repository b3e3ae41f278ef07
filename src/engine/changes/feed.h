#pragma once

#include <optional>

#include "engine/duck/duckdb.h"
#include "format/table/history/change_plan.h"

// The change feed, CHANGES(...), as a relation whose metadata columns * does not give.
namespace tarn::engine {

// Aliases of three metadata columns, under names that no column of the table hides.
constexpr const char* kFeedChangeType = "__tarn_feed_change_type";
constexpr const char* kFeedVersion = "__tarn_feed_version";
constexpr const char* kFeedOrdinal = "__tarn_feed_ordinal";

// The options that a user can give to CHANGES.
struct FeedOptions {
  std::vector<std::string> included;  // Metadata columns to include in *.
  // The columns that pair an old row with a new row as an update, in place of the primary key.
  std::optional<std::vector<std::string>> identifiers;
};

// One CHANGES relation in a query: its table, its commits and its columns.
struct Feed final : dd::TableFunctionInfo {
  table::TableDefinitionPtr table;
  table::TablePtr loaded;  // The same table with its history. Null in a worker's task.
  table::ChangePlan plan;
  std::vector<table::Field> columns;
  std::vector<size_t> included;  // FeedOptions::included, as positions in FeedDialect::columns.
};

// The feed that the operator `plan` reads, or null. Feeds are expanded before the optimiser runs,
// so an optimised plan has none.
const Feed* FeedOf(const dd::LogicalOperator& plan);

// Whether `column`, of the operator that reads `feed`, is the change type.
bool IsChangeType(const Feed& feed, const dd::ColumnIndex& column);

// The feed as an item of a FROM clause.
TableRefPtr FeedRef(dd::shared_ptr<Feed> feed, const std::string& alias);
// The same for a new feed over `plan`. The statement counts as having read the whole table.
TableRefPtr FeedRef(ClientContext& context, const table::TablePtr& table, table::ChangePlan plan,
                    const FeedOptions& options, const std::string& alias);

// Adds the table function behind FeedRef to a database.
void RegisterFeed(dd::ExtensionLoader& loader);

}  // namespace tarn::engine
