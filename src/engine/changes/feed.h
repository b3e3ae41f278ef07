#pragma once

#include <optional>

#include "engine/duck/duckdb.h"
#include "format/table/history/change_plan.h"

// CHANGES(...) as a relation whose metadata columns stay out of *.
namespace tarn::engine {

// Three metadata columns again, under names that no column of the table hides.
constexpr const char* kFeedChangeType = "__tarn_feed_change_type";
constexpr const char* kFeedVersion = "__tarn_feed_version";
constexpr const char* kFeedOrdinal = "__tarn_feed_ordinal";

struct FeedOptions {
  std::vector<std::string> included;  // the metadata columns that * should give after all
  std::optional<std::vector<std::string>> identifiers;  // in place of the primary key
};

struct Feed final : dd::TableFunctionInfo {
  table::TableDefinitionPtr table;
  table::TablePtr loaded;  // The same table with its history. Null in a worker's task.
  table::ChangePlan plan;
  std::vector<table::Field> columns;
  std::vector<size_t> included;  // positions among the dialect's columns
};

// Null unless it is a feed, in a plan that has not been optimised.
const Feed* FeedOf(const dd::LogicalOperator& plan);

// Whether a column of such a feed's scan is the change type.
bool IsChangeType(const Feed& feed, const dd::ColumnIndex& column);

TableRefPtr FeedRef(dd::shared_ptr<Feed> feed, const std::string& alias);
TableRefPtr FeedRef(ClientContext& context, const table::TablePtr& table, table::ChangePlan plan,
                    const FeedOptions& options, const std::string& alias);

void RegisterFeed(dd::ExtensionLoader& loader);

}  // namespace tarn::engine
