#pragma once

#include <cstddef>
#include <functional>

namespace tarn {

// Calls `work` for each index below `count`, on up to `max_threads` threads, including the
// caller's. This is meant for work that mostly waits, such as network requests. Once a call throws,
// no more calls start, and the first exception is rethrown when the running calls have ended.
void Concurrently(size_t count, size_t max_threads, const std::function<void(size_t)>& work);

}  // namespace tarn
