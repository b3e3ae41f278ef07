#pragma once

#include "engine/dml/edit.h"
#include "engine/scan/scan.h"

namespace tarn::engine {

// Builds the query that decides what becomes of each row, in one pass over `target`. The query's
// columns are:
// - a MergeAction::Verb;
// - the row's new `columns` and its row id, unless the edit only deletes;
// - the old row's file tag and position.
QueryNodePtr EditQuery(ClientContext& context, const Edit& edit, const ScanSpecPtr& target,
                       const std::vector<table::Field>& columns);

// Whether no action of the edit updates or inserts.
bool OnlyDeletes(const Edit& edit);

}  // namespace tarn::engine
