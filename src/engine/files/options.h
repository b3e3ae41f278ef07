#pragma once

#include "base/options.h"
#include "format/table/commit.h"

namespace tarn::files {

// With our names for Apache Drill's properties.
table::Properties WithOurNames(const table::Properties& properties);

}  // namespace tarn::files
