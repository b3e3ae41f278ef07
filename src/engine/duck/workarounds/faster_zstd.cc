// Replaces the Zstandard decoder in the prebuilt DuckDB library, in the way that
// replaced_functions.cc describes. DuckDB's copy is built without its assembly and BMI2 code, and
// decoding pages is most of a scan. The two libraries give the same results and error codes.

#include <zstd.h>

#include <memory>

namespace duckdb_zstd {

size_t ZSTD_decompress(void* out, size_t capacity, const void* in, size_t size) {
  thread_local std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                          ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return ZSTD_decompressDCtx(context.get(), out, capacity, in, size);
}

}  // namespace duckdb_zstd
