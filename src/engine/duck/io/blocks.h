#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::duck {

// Copies the bytes into a block that counts against the memory limit, and spills past it. Blocks of
// the usual size spill into one file, and any other block into a file of its own.
inline dd::shared_ptr<dd::BlockHandle> StoreBlock(dd::BufferManager& buffers,
                                                  std::string_view bytes) {
  const size_t usual = buffers.GetBlockSize();
  const size_t size = bytes.size() > usual / 4 ? std::max(bytes.size(), usual) : bytes.size();
  dd::BufferHandle block = buffers.Allocate(dd::MemoryTag::EXTENSION, size, /*can_destroy=*/false);
  bytes.copy(reinterpret_cast<char*>(block.GetDataMutable()), bytes.size());
  return block.GetBlockHandle();
}

}  // namespace tarn::duck
