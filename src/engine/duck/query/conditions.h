#pragma once

#include <functional>
#include <optional>

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// The conditions that the filters above one operator of an unoptimised plan impose on that
// operator's rows. Callers use them to skip input whose rows would all be filtered out.
class Conditions {
 public:
  // Returns the value of `column` if all the rows being tested have the same, known value.
  using Known = std::function<std::optional<Value>(idx_t column)>;

  // Given that these conditions apply to `plan`, returns the conditions that apply to its `child`.
  Conditions Below(const dd::LogicalOperator& plan, size_t child) const;

  // False if the `known` values of the columns of `table` are enough to fail some condition.
  bool MayHold(ClientContext& context, dd::TableIndex table, const Known& known) const;

 private:
  std::vector<BoundExpr> all_;
};

}  // namespace tarn::duck
