#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

// Hashes each of the first `count` rows of `columns` to 64 bits. Values must be identical to hash
// alike, as duck::ExactValues defines that, and the result is the same in every release.
std::vector<uint64_t> Fingerprints(std::span<const Vector> columns, idx_t count, uint64_t seed);

}  // namespace tarn::pipeline
