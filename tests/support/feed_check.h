#pragma once

#include "support/workspace.h"

namespace tarn::test {

// Checks, for each version of `table` whose parent can be read with the same columns, that the
// parent and the version's changes give its rows. Says how many it checked. `options` go into each
// WITH.
int CheckFeeds(Workspace& workspace, const std::string& table, const std::string& options = "");

// The rows that `before` and `feed` give and `after` lacks, or the reverse. All three are
// relations.
Lines Unexplained(Workspace& workspace, const std::string& before, const std::string& feed,
                  const std::string& after);

}  // namespace tarn::test
