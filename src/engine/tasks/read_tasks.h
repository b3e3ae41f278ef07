#pragma once

#include "engine/tasks/tasks.h"

// Splits a table scan or a change feed into tasks that each read some of its files.
namespace tarn::engine {

// Returns between 1 and `count` tasks for the relation that `plan` reads. Fails unless the plan
// only filters and projects that relation, since the tasks' rows together must be the plan's rows.
std::vector<Serializer> SplitRelation(ClientContext& context, dd::Binder& binder,
                                      dd::unique_ptr<dd::LogicalOperator> plan, size_t count);

// The task's share of that relation, as an item of a FROM clause.
TableRefPtr PartOfRelation(Task& task);

// Fails with a message that says which queries can be split.
[[noreturn]] void FailUnsplittable();

}  // namespace tarn::engine
