#pragma once

#include <functional>
#include <optional>

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// What the filters above a place in an unoptimised plan require of its rows.
class Conditions {
 public:
  // The value that a column has in all the rows in question, if there is one.
  using Known = std::function<std::optional<Value>(idx_t column)>;

  // Those on a child of `plan`, given that these are on `plan`.
  Conditions Below(const dd::LogicalOperator& plan, size_t child) const;

  // False if what is known of the columns of `table` is enough to fail one.
  bool MayHold(ClientContext& context, dd::TableIndex table, const Known& known) const;

 private:
  std::vector<BoundExpr> all_;
};

}  // namespace tarn::duck
