#pragma once

#include "api/state.h"

namespace tarn::api {

// Ends the session's last statement, and gives the session these values for the next.
void GiveAll(Session::State& session, const Prepared::State& prepared,
             const std::vector<Datum>& values, std::vector<DataType> types);

}  // namespace tarn::api
