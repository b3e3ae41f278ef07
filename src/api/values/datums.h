#pragma once

#include "engine/duck/duckdb.h"
#include "tarn/datum.h"

namespace tarn::api {

std::vector<Datum> ToDatums(ClientContext& context, Vector& values);

}  // namespace tarn::api
