#pragma once

#include "pipeline/run/writes.h"

// Brings a materialized view's rows up to date, in the cheapest way that is right.
namespace tarn::pipeline {

// A refresh that has yet to be committed. The view's new state is in its target's checkpoint.
struct UncommittedRefresh {
  cdc::UncommittedWrite write;
  ViewRefresh how;
};

// Refuses to let a materialized view overwrite a table that has rows of its own.
void CheckMayHoldView(const Dataset& dataset, const Checkpoint& checkpoint);

// Refreshes the view. With `is_full`, the whole query is computed whatever has changed.
UncommittedRefresh RefreshView(const WriteContext& write, bool is_full);

// Gives the view's table the columns of its query, and reads no rows. The result says how the view
// will be refreshed.
UncommittedRefresh CheckView(const WriteContext& write);

}  // namespace tarn::pipeline
