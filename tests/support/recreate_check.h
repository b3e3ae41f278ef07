#pragma once

#include "support/workspace.h"

namespace tarn::test {

// Drops each table of each catalog, recreates it from its SHOW CREATE TABLE statement, and expects
// the same definition.
void CheckTablesCanBeMadeAgain(Workspace& workspace);

}  // namespace tarn::test
