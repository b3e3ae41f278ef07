#pragma once

#include <string>
#include <vector>

#include "format/table/commit.h"
#include "format/table/schema/schema.h"

namespace tarn::table {

constexpr const char* kOwnDialect = "tarn";

// A query that is stored under a name.
struct View {
  struct Query {
    std::string sql;
    std::string dialect = kOwnDialect;
    // Where its names resolve, and what the view's own catalog was called there.
    std::string catalog;
    std::string ns;
    std::string own_catalog;
    // The query's name for each of the view's columns; none if they go by position.
    std::vector<std::string> column_names;

    bool operator==(const Query&) const = default;
  };

  Query query;
  std::vector<Field> columns;
  Properties properties;  // with its comment and its owner
  std::string revision;   // tells the catalog what saving it replaces; empty for a new view
};

}  // namespace tarn::table
