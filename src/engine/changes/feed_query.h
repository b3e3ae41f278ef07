#pragma once

#include "engine/duck/duckdb.h"
#include "format/table/history/change_plan.h"

// Builds the SQL query that computes a change feed from the files that commits added and removed.
namespace tarn::engine {

// The SQL type of a feed's metadata column.
LogicalType FactType(table::FeedDialect::Fact fact);

// The rows of a change feed: `columns`, then every column of the table's feed dialect.
QueryNodePtr FeedQuery(ClientContext& context, const table::TableDefinition& table,
                       const table::ChangePlan& plan, const std::vector<table::Field>& columns);

// The value that a metadata column has in every row of `commit`. Nothing if the value differs from
// row to row.
std::optional<Value> FactOf(const table::CommitRows& commit, table::FeedDialect::Fact fact);

}  // namespace tarn::engine
