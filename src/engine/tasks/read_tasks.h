#pragma once

#include "engine/tasks/tasks.h"

// A scan or a change feed, as tasks that each read some of its files.
namespace tarn::engine {

// Between 1 and `count` tasks for the relation that `plan` reads. Refuses a plan whose rows would
// not be those of its parts put together.
std::vector<Serializer> SplitRelation(ClientContext& context, dd::Binder& binder,
                                      dd::unique_ptr<dd::LogicalOperator> plan, size_t count);

// What stands for that relation in one of them.
TableRefPtr PartOfRelation(Task& task);

[[noreturn]] void FailUnsplittable();

}  // namespace tarn::engine
