#pragma once

#include "pipeline/views/bound_view.h"
#include "pipeline/views/key_set.h"

namespace tarn::pipeline {

// Adds the row ids or the places of `rows`, whichever is the scan's key. Most follow from the rows'
// positions, so this is quicker than a scan, which would pass over all the rows between them.
void AddRowKeys(ClientContext& context, const ViewScan& scan, std::span<const table::FileRows> rows,
                KeySet& keys);

}  // namespace tarn::pipeline
