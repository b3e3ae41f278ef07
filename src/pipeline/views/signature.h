#pragma once

#include "pipeline/views/plan_tree.h"

namespace tarn::pipeline {

// Returns a text that changes if the plan, or a column that the plan reads, changes. Throws
// NotIncremental if the plan reads something that such a text and the tables' rows do not
// determine.
std::string SignatureOf(const dd::LogicalOperator& plan);

}  // namespace tarn::pipeline
