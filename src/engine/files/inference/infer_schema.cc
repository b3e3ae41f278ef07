#include "engine/files/inference/infer_schema.h"

#include "engine/duck/query/parallel.h"
#include "engine/files/scan/parts.h"

namespace tarn::files {

InferredType InferSchema(ClientContext& context, const FileFormat& format, const char* place_name,
                         std::span<const File> files, ErrorPolicy::Mode mode,
                         std::span<const table::Field> declared) {
  ErrorPolicy error_policy{mode};
  std::mutex mutex;
  InferredType all;
  const auto look = [&](const File& file, uint64_t rank, const auto& fill) {
    InferredType shape;
    shape.SkipVariants(declared);
    InFile(file.path, [&] {
      fill(shape);
      const std::scoped_lock lock(mutex);
      all.Merge(shape, rank, file.path);
    });
  };

  std::atomic<bool> needs_records = false;
  duck::ParallelFor(context, files.size(), [&](size_t i) {
    look(files[i], Parts::RankOf(i), [&](InferredType& shape) {
      if (format.Open(files[i], {files[i].path, place_name, error_policy})->Describe(shape))
        needs_records = true;
    });
  });
  if (!needs_records) return all;

  // Of several faults, the first in the files is the one to report.
  std::atomic<uint64_t> failed_rank = UINT64_MAX;
  std::exception_ptr failure;
  Parts parts(format, place_name, files, error_policy);
  duck::ParallelFor(
      context, std::min(duck::ThreadCount(context), parts.MostThreads()), [&](size_t) {
        Parts::Cursor cursor;
        try {
          while (parts.Next(cursor) && cursor.rank < failed_rank) {
            context.InterruptCheck();
            look(*cursor.file, cursor.rank,
                 [&](InferredType& shape) { cursor.part->Observe(shape, parts.FaultsOf(cursor)); });
          }
        } catch (const Error&) {
          const std::scoped_lock lock(mutex);
          if (cursor.rank > failed_rank) return;
          failed_rank = cursor.rank;
          failure = std::current_exception();
        }
      });
  if (failure) std::rethrow_exception(failure);
  return all;
}

}  // namespace tarn::files
