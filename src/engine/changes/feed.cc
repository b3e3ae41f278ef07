// Only a table function can have virtual columns, but the feed is a query of scans and joins. So
// the binder sees a table function, and the query replaces that function before the optimiser runs.
// Filters and projections are then pushed into the query as usual.

#include "engine/changes/feed.h"

#include "base/text.h"
#include "engine/changes/change_types.h"
#include "engine/changes/feed_query.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/conditions.h"
#include "engine/duck/query/plans.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/exact_values.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "engine/session/tables.h"

namespace tarn::engine {
namespace {

constexpr const char* kFunction = "tarn_changes";
constexpr dd::column_t kFirstMetadata = dd::MultiFileReader::COLUMN_IDENTIFIER_FILENAME + 100;

using Fact = table::FeedDialect::Fact;

// The aliases of metadata columns. Their column ids follow the ids of the dialect's columns.
constexpr std::array<std::pair<const char*, Fact>, 3> kAliases = {
    {{kFeedChangeType, Fact::kChangeType},
     {kFeedVersion, Fact::kVersionNumber},
     {kFeedOrdinal, Fact::kOrdinal}}};

struct FeedData final : dd::TableFunctionData {
  bool SupportStatementCache() const override { return false; }
  dd::shared_ptr<Feed> feed;
};

dd::unique_ptr<dd::FunctionData> BindFeed(ClientContext&, dd::TableFunctionBindInput& input,
                                          Types& types, dd::vector<Identifier>& names) {
  auto data = dd::make_uniq<FeedData>();
  data->feed = duck::InfoOf<Feed>(input);
  const Feed& feed = *data->feed;
  types = duck::ToDuck(feed.columns);
  for (const table::Field& field : feed.columns) names.emplace_back(field.name);
  for (const size_t position : feed.included) {
    const auto& [name, fact] = feed.table->feed_dialect().columns[position];
    names.emplace_back(name);
    types.push_back(FactType(fact));
  }
  dd::QueryResult::DeduplicateColumns(names);
  return data;
}

dd::virtual_column_map_t MetadataColumns(ClientContext&, dd::optional_ptr<dd::FunctionData> data) {
  dd::virtual_column_map_t columns;
  dd::column_t id = kFirstMetadata;
  for (const auto& [name, fact] : data->Cast<FeedData>().feed->table->feed_dialect().columns) {
    columns.emplace(id++, dd::TableColumn(Identifier(name), FactType(fact)));
  }
  for (const auto& [name, fact] : kAliases)
    columns.emplace(id++, dd::TableColumn(Identifier(name), FactType(fact)));
  return columns;
}

// The position of the function's `column` in the output of FeedQuery, which has the table's columns
// and then the dialect's.
idx_t PositionOf(const Feed& feed, const dd::ColumnIndex& column) {
  const idx_t index = column.GetPrimaryIndex();
  const size_t width = feed.columns.size();
  if (index < kFirstMetadata) return index < width ? index : width + feed.included[index - width];
  const auto& facts = feed.table->feed_dialect().columns;
  if (index - kFirstMetadata < facts.size()) return width + (index - kFirstMetadata);
  const Fact fact = kAliases.at(index - kFirstMetadata - facts.size()).second;
  return width +
         (std::ranges::find(facts, fact, &std::pair<std::string, Fact>::second) - facts.begin());
}

// DuckDB cannot push a filter through the join that pairs rows, so commits are skipped here.
table::ChangePlan PruneCommitsByFilter(ClientContext& context, const dd::LogicalGet& get,
                                       const Feed& feed, const duck::Conditions& conditions) {
  table::ChangePlan plan = feed.plan;
  for (table::CommitRows& commit : plan.commits) {
    const auto known = [&](idx_t column) -> std::optional<Value> {
      const idx_t position = PositionOf(feed, get.GetColumnIds()[column]);
      if (position < feed.columns.size()) return std::nullopt;
      return FactOf(commit,
                    feed.table->feed_dialect().columns[position - feed.columns.size()].second);
    };
    if (conditions.MayHold(context, get.table_index, known)) continue;
    commit.added.clear();
    commit.removed.clear();
    commit.change_files.clear();
  }
  return plan;
}

dd::unique_ptr<dd::LogicalOperator> Expand(dd::OptimizerExtensionInput& input,
                                           const dd::LogicalGet& get,
                                           const duck::Conditions& conditions) {
  const Feed& feed = *FeedOf(get);
  const QueryNodePtr node =
      FeedQuery(input.context, *feed.table,
                PruneCommitsByFilter(input.context, get, feed, conditions), feed.columns);
  duck::Relation query = duck::BindRelation(input.optimizer.binder, *node);

  duck::BoundExprs outputs;
  for (const dd::ColumnIndex& column : get.GetColumnIds()) {
    outputs.push_back(query.columns[PositionOf(feed, column)]->Copy());
    outputs.back()->SetAlias(get.GetColumnName(column));
  }
  if (outputs.empty()) outputs.push_back(duck::BoundConstant(Value(true)));
  return duck::Projected(std::move(query.plan), get.table_index, std::move(outputs));
}

bool HasFeed(const dd::LogicalOperator& plan) {
  return FeedOf(plan) != nullptr ||
         std::ranges::any_of(plan.children, [](const auto& child) { return HasFeed(*child); });
}

void ExpandFeeds(dd::OptimizerExtensionInput& input, dd::unique_ptr<dd::LogicalOperator>& plan,
                 const duck::Conditions& conditions) {
  for (size_t i = 0; i < plan->children.size(); ++i) {
    if (HasFeed(*plan->children[i]))
      ExpandFeeds(input, plan->children[i], conditions.Below(*plan, i));
  }
  if (FeedOf(*plan) != nullptr) plan = Expand(input, plan->Cast<dd::LogicalGet>(), conditions);
}

}  // namespace

const Feed* FeedOf(const dd::LogicalOperator& plan) {
  if (plan.type != dd::LogicalOperatorType::LOGICAL_GET) return nullptr;
  const auto& get = plan.Cast<dd::LogicalGet>();
  return get.function.bind == BindFeed ? get.bind_data->Cast<FeedData>().feed.get() : nullptr;
}

bool IsChangeType(const Feed& feed, const dd::ColumnIndex& column) {
  const idx_t position = PositionOf(feed, column);
  return position >= feed.columns.size() &&
         feed.table->feed_dialect().columns[position - feed.columns.size()].second ==
             Fact::kChangeType;
}

TableRefPtr FeedRef(dd::shared_ptr<Feed> feed, const std::string& alias) {
  return duck::FunctionRef(kFunction, std::move(feed), alias);
}

TableRefPtr FeedRef(ClientContext& context, const table::TablePtr& table, table::ChangePlan plan,
                    const FeedOptions& options, const std::string& alias) {
  auto feed = dd::make_shared_ptr<Feed>();
  feed->table = feed->loaded = table;
  feed->plan = std::move(plan);
  feed->columns = SplitColumns(*table, feed->plan.schema).visible;
  if (options.identifiers) {
    std::vector<int>& ids = feed->plan.schema.key_ids;
    ids.clear();
    for (const std::string& name : *options.identifiers)
      ids.push_back(feed->columns[table::GetField(feed->columns, name, table->name())].id);
  }

  std::vector<std::string> names;
  for (const auto& [name, fact] : table->feed_dialect().columns) names.push_back(name);
  const std::string hint =
      Format("CHANGES({}) has the metadata columns {}.", alias, Join(names, ", "));
  duck::EnvironmentOf(context).column_hints.insert(hint);
  for (const std::string& name : options.included) {
    const auto position = FindName(names, name);
    if (!position) Fail(sqlstate::kNoColumn, "There is no metadata column '{}'.", name);
    const bool hidden_by_table = table::FindField(feed->columns, name).has_value();
    if (!hidden_by_table && std::ranges::count(feed->included, *position) == 0) {
      feed->included.push_back(*position);
    }
  }

  Tables& tables = TablesOf(context);
  tables.reads()->Add(*table, {});
  if (feed->plan.lacks_early_history) tables.partial_feed = table->name();
  return FeedRef(std::move(feed), alias);
}

void RegisterFeed(dd::ExtensionLoader& loader) {
  duck::RegisterExactFunction(loader);
  dd::TableFunction function(
      kFunction, {},
      [](ClientContext&, dd::TableFunctionInput&, DataChunk&) {
        Fail(sqlstate::kUnsupported, "CHANGES cannot be read while the optimiser is off");
      },
      BindFeed);
  function.get_virtual_columns = MetadataColumns;
  function.projection_pushdown = true;
  duck::ForbidSerializing(function);
  loader.RegisterFunction(std::move(function));

  dd::OptimizerExtension extension;
  extension.pre_optimize_function = [](dd::OptimizerExtensionInput& input,
                                       dd::unique_ptr<dd::LogicalOperator>& plan) {
    if (!HasFeed(*plan)) return;
    TranslateChangeTypes(input.context, *plan);
    ExpandFeeds(input, plan, {});
  };
  dd::OptimizerExtension::Register(loader.GetDatabaseInstance().config, std::move(extension));
}

}  // namespace tarn::engine
