#pragma once

#include "engine/duck/query/sink.h"
#include "format/table/table.h"

// Writes the rows of a query to new data files. Nothing here commits.
namespace tarn::engine {

// Fails if `type` has a struct field that `column` lacks. SQL's cast would silently drop that
// field.
void CheckAssignable(const LogicalType& type, const table::Field& column);

// Constants for some columns, as a PARTITION clause gives, by position among the table's visible
// columns.
using FixedValues = std::map<size_t, Value>;

// The table that a query's rows go to, and the table column for each of the query's columns.
struct Destination {
  table::TablePtr table;
  // For each of the query's columns, its position among the table's visible columns. The table's
  // other columns take their `fixed` values, or else their defaults.
  std::vector<size_t> positions;
  FixedValues fixed;

  // If set, the schema that the table will have after the commit. A value that does not convert to
  // it without loss is a duck::BadRow. A column that has no type yet may be at kNowhere.
  std::optional<table::Schema> evolved;
};

// The position of a query column that is not written.
constexpr size_t kNowhere = SIZE_MAX;

// Picks the destination once the names and types of the query's columns are known.
using ChooseDestination =
    std::function<Destination(const std::vector<std::string>& names, const Types& types)>;

// Writes the query's rows to new data files of the table that `choose` gives.
std::vector<table::DataFile> WriteQuery(ClientContext& context, QueryNodePtr query,
                                        const ChooseDestination& choose,
                                        table::PendingFiles& pending,
                                        const duck::Drainer& drain = duck::DrainAll);

int64_t CountRows(std::span<const table::DataFile> files);

}  // namespace tarn::engine
