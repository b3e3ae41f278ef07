#pragma once

#include "engine/spark/call.h"

namespace tarn::spark {

// Conditions on a plain column that follow from a comparison such as year(ts) = 2024, whose two
// sides are the arguments of `call`. Each is null exactly when the comparison is, so adding them to
// it changes no result, and lets a scan skip files.
BoundExprs ImpliedBounds(Call& call, dd::ExpressionType comparison);

}  // namespace tarn::spark
