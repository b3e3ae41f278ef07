#pragma once

#include "engine/duck/duckdb.h"
#include "tarn/datum.h"

namespace tarn::api {

// A parameter's value, as its `declared` type unless that is unknown.
Value ToParameter(ClientContext& context, const Datum& datum, const DataType& declared);

}  // namespace tarn::api
