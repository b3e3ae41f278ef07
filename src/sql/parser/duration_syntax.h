#pragma once

#include "sql/parser/syntax.h"

namespace tarn::sql {

// A TarnDuration, such as 7 DAYS, in milliseconds. It must have at least `least` of its units.
int64_t ParseRetention(const Syntax& duration, int64_t least);

}  // namespace tarn::sql
