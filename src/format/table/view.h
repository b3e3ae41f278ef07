#pragma once

#include <string>
#include <vector>

#include "format/table/commit.h"
#include "format/table/schema/schema.h"

namespace tarn::table {

// The SQL dialect of the views that Tarn creates.
constexpr const char* kOwnDialect = "tarn";

// A query that is stored under a name.
struct View {
  // The view's SQL, and what is needed to resolve the names in it.
  struct Query {
    std::string sql;
    std::string dialect = kOwnDialect;
    // The catalog and the namespace in which the query's unqualified names resolve.
    std::string catalog;
    std::string ns;
    std::string own_catalog;  // The name by which the query knows the catalog that holds the view.
    // The query's name for each of the view's columns. Empty if the columns match by position.
    std::vector<std::string> column_names;

    bool operator==(const Query&) const = default;
  };

  Query query;
  std::vector<Field> columns;
  Properties properties;  // Includes the view's comment and owner.
  // Identifies the stored view that saving this view replaces. Empty for a new view.
  std::string revision;
};

}  // namespace tarn::table
