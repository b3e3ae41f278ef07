#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

// A hash of 128 bits, whose second half is also a hash by itself.
using Digest = std::array<uint64_t, 2>;

// Hashes each of the first `count` rows of `columns`. Values must be identical to hash alike, as
// duck::ExactValues defines that. Views store the results, so they must never change.
std::vector<Digest> Fingerprints(std::span<const Vector> columns, idx_t count, uint64_t seed);

}  // namespace tarn::pipeline
