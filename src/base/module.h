#pragma once

namespace tarn {

// Loads one of Tarn's own shared libraries, for good, and returns the address of its `entry_point`.
// `what` names the library in an error.
void* LoadModule(const char* file, const char* entry_point, const char* what);

}  // namespace tarn
