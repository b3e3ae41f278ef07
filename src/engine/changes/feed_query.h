#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/history/change_plan.h"

namespace tarn::engine {

LogicalType FactType(table::FeedDialect::Fact fact);

// The rows of a change feed: `columns`, then every column of the table's feed dialect.
QueryNodePtr FeedQuery(ClientContext& context, const table::TableDefinition& table,
                       const table::ChangePlan& plan, const std::vector<table::Field>& columns);

// Nothing if the fact differs from row to row.
std::optional<Value> FactOf(const table::CommitRows& commit, table::FeedDialect::Fact fact);

}  // namespace tarn::engine
