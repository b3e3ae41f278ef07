#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// The bytes that --memory-limit allows.
inline idx_t MemoryLimit(ClientContext& context) {
  return dd::BufferManager::GetBufferManager(context).GetMaxMemory();
}

// Counts memory that Tarn allocates itself against the memory limit, for the life of the object.
// Not thread-safe.
class MemoryReservation {
 public:
  explicit MemoryReservation(ClientContext& context)
      : buffers_(dd::BufferManager::GetBufferManager(context)) {}
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation() { buffers_.FreeReservedMemory(bytes_); }

  // DuckDB spills other data to make room, and fails if it cannot.
  void Resize(idx_t bytes) {
    bytes > bytes_ ? buffers_.ReserveMemory(bytes - bytes_)
                   : buffers_.FreeReservedMemory(bytes_ - bytes);
    bytes_ = bytes;
  }

 private:
  dd::BufferManager& buffers_;
  idx_t bytes_ = 0;
};

}  // namespace tarn::duck
