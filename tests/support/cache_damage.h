#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Damages the local cache of the warehouse in the working directory.
namespace tarn::test {

// What happens to each cached file.
enum class CacheDamage : uint8_t {
  kNone,
  kRemoved,  // The whole cache, as on a new machine.
  kFlipped,  // One bit changes.
  kTruncated,
  kZeroed,    // A part reads as zeros, as after a power cut.
  kSwapped,   // The file gets another cached file's bytes.
  kReplaced,  // The file becomes a folder.
};
constexpr int kCacheDamages = 7;

// The paths of the cached files whose names start with `prefix`.
std::vector<std::string> CachedFiles(const std::string& prefix = "");

// `percent` says how far into each file the damage is. Returns the number of files affected.
size_t DamageCache(CacheDamage damage, int percent);

}  // namespace tarn::test
