#pragma once

#include "cdc/scd1/wave_update.h"

namespace tarn::cdc {

// Applies a wave to a type 2 table, and returns the result of each slice.
//
// If a key's events are newer than all its logged ones, they can only end its current version and
// add others, so nothing else is read. Any other key is late, and its whole history is rebuilt from
// the event log.
std::vector<SliceResult> UpdateHistory(const WaveUpdate& update);

}  // namespace tarn::cdc
