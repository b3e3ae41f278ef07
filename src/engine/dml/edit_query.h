#pragma once

#include "engine/dml/edit.h"
#include "engine/scan/scan.h"

namespace tarn::engine {

// The query that decides what becomes of each row, in one pass over `target`. It gives an
// Action::Verb; then, unless the edit only deletes, the row's new `columns` and its id; then the
// old row's tag and position.
QueryNodePtr EditQuery(ClientContext& context, const Edit& edit, const ScanSpecPtr& target,
                       const std::vector<table::Field>& columns);

bool OnlyDeletes(const Edit& edit);

}  // namespace tarn::engine
