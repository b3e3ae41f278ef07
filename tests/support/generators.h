#pragma once

#include <rapidcheck.h>

namespace tarn::test {

// Draws a number from 0 to `limit` - 1 for the running property. RapidCheck would otherwise favour
// small numbers in its early cases.
inline int Below(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

}  // namespace tarn::test
