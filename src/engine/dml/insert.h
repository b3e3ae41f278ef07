#pragma once

#include "engine/duck/query/sink.h"
#include "format/table/table.h"

// Statements' rows into data files. Nothing here commits.
namespace tarn::engine {

// SQL's cast between structs drops the fields that the target lacks, so that is refused first.
void CheckAssignable(const LogicalType& type, const table::Field& column);

// By position among a table's visible columns.
using FixedValues = std::map<size_t, Value>;

struct Destination {
  table::TablePtr table;
  // For each of the query's columns, its position among the table's visible ones. The others take
  // their fixed values, or else their defaults.
  std::vector<size_t> positions;
  FixedValues fixed;

  // If set, the table is to have this schema, and values convert to it without loss or are a
  // BadRow. A column that has no type yet may then be kNowhere.
  std::optional<table::Schema> evolved;
};

constexpr size_t kNowhere = SIZE_MAX;

using ChooseDestination =
    std::function<Destination(const std::vector<std::string>& names, const Types& types)>;

// Writes a query's rows as new ones. `choose` is given the query's columns.
std::vector<table::DataFile> WriteQuery(ClientContext& context, QueryNodePtr query,
                                        const ChooseDestination& choose,
                                        table::PendingFiles& pending,
                                        const duck::Drainer& drain = duck::DrainAll);

int64_t CountRows(std::span<const table::DataFile> files);

}  // namespace tarn::engine
