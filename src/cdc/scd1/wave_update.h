#pragma once

#include "cdc/scd1/slice_update.h"

namespace tarn::cdc {

// A wave whose events are to be applied, and the files and writers that it is applied to.
struct WaveUpdate {
  ClientContext& context;
  const Target& target;
  Wave& wave;
  const LiveFiles& files;
  const LiveFiles& state_files;
  engine::ChangeWriter& rows;
  duck::ParquetWriter* state_writer;  // For tombstones or the event log. Null for a mirror.
};

// Applies a wave to a type 1 table or a mirror, and returns the result of each slice.
std::vector<SliceResult> UpdateRows(const WaveUpdate& update);

}  // namespace tarn::cdc
