#pragma once

#include "support/workspace.h"

namespace tarn::test {

// Checks that each version of `table` equals its parent plus its change feed, and returns how many
// versions it checked. A version is skipped if its parent cannot be read or has other columns.
// `options` go into the WITH clause of each read.
int CheckFeeds(Workspace& workspace, const std::string& table, const std::string& options = "");

// The rows by which `after` differs from `before` with `feed` applied. All three are SQL relations.
Lines Unexplained(Workspace& workspace, const std::string& before, const std::string& feed,
                  const std::string& after);

}  // namespace tarn::test
