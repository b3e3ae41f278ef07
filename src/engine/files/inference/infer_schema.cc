#include "engine/files/inference/infer_schema.h"

#include "engine/duck/query/parallel.h"
#include "engine/files/scan/part_scheduler.h"

namespace tarn::files {

InferredType InferSchema(ClientContext& context, const FileFormat& format, const char* record_noun,
                         std::span<const File> files, ErrorPolicy::Mode mode,
                         std::span<const table::Field> declared) {
  ErrorPolicy error_policy{.mode = mode};
  std::mutex mutex;
  InferredType all;
  const auto observe = [&](const File& file, uint64_t rank, const auto& fill) {
    InferredType inferred;
    inferred.SkipVariants(declared);
    InFile(file.path, [&] {
      fill(inferred);
      const std::scoped_lock lock(mutex);
      all.Merge(inferred, rank, file.path);
    });
  };

  std::atomic<bool> needs_records = false;
  duck::ParallelFor(context, files.size(), [&](size_t i) {
    observe(files[i], PartScheduler::RankOf(i), [&](InferredType& inferred) {
      if (format.Open(files[i], {files[i].path, record_noun, error_policy})->Describe(inferred))
        needs_records = true;
    });
  });
  if (!needs_records) return all;

  // If several parts fail, the error that comes first in the files is reported.
  std::atomic<uint64_t> failed_rank = UINT64_MAX;
  std::exception_ptr failure;
  PartScheduler parts(format, record_noun, files, error_policy);
  duck::ParallelFor(context, std::min(duck::ThreadCount(context), parts.MaxThreads()), [&](size_t) {
    PartScheduler::Cursor cursor;
    try {
      while (parts.Next(cursor) && cursor.rank < failed_rank) {
        context.InterruptCheck();
        observe(*cursor.file, cursor.rank, [&](InferredType& inferred) {
          cursor.part->Observe(inferred, parts.ReporterFor(cursor));
        });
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
