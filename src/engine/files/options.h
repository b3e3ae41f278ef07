#pragma once

#include "base/options.h"
#include "format/table/commit.h"

namespace tarn::files {

// Puts the keys in lower case, and translates Apache Drill's properties into Tarn's options.
table::Properties NormalizeOptionNames(const table::Properties& properties);

}  // namespace tarn::files
