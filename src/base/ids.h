#pragma once

#include <cstdint>
#include <string>

namespace tarn {

// These come from the kernel, so that forked processes cannot repeat each other.
std::string RandomBytes(size_t count);
int64_t RandomPositive();
std::string RandomUuid();

}  // namespace tarn
