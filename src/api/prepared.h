#pragma once

#include "api/state.h"

namespace tarn::api {

// Ends the session's previous statement, and sets the parameter values for the next run of
// `prepared`. Fails unless there is one value for each parameter.
void SetParameters(Session::State& session, const Prepared::State& prepared,
                   const std::vector<Datum>& values, std::vector<DataType> types);

}  // namespace tarn::api
