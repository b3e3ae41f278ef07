#pragma once

#include "sql/parser/syntax.h"

namespace tarn::sql {

// Converts a TarnDuration, such as 7 DAYS, to milliseconds. Fails if its number is less than `min`.
int64_t ParseRetention(const Syntax& duration, int64_t min);

}  // namespace tarn::sql
