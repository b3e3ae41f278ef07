#pragma once

#include <cstdint>
#include <string>

namespace tarn {

// Random values for ids. Every call asks the kernel, so forked processes cannot repeat each other's
// values. RandomBytes gives at most 256 bytes, and RandomUuid gives a version 4 UUID.
std::string RandomBytes(size_t count);
int64_t RandomPositive();
std::string RandomUuid();

}  // namespace tarn
