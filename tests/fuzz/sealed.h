#pragma once

#include "support/memory_store.h"
#include "tarn/database.h"

namespace tarn::fuzz {

// A read-only database that can reach only /files in `store`, whatever SQL the fuzzer generates.
inline Database SealedDatabase(std::shared_ptr<test::MemoryStore> store) {
  return Database({.warehouse = "/files/warehouse",
                   .memory_limit_bytes = uint64_t{256} << 20,
                   .threads = 1,
                   .store = std::move(store),
                   .is_read_only = true,
                   .allowed_folders = std::vector<std::string>{"/files"}});
}

}  // namespace tarn::fuzz
