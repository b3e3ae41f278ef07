#include "pipeline/sources/files/file_stream.h"

#include "base/time.h"
#include "pipeline/sources/input.h"
#include "sql/parser/provided_schema.h"

namespace tarn::pipeline {

FileStream::FileStream(ClientContext& context, const Stream& stream, const table::FileTable& table,
                       table::Properties options, FileSource& source)
    : stream(&stream), source(&source) {
  OptionMap rules;
  for (const char* key : {"on_change", "min_age", "max_files", "max_bytes"})
    rules.insert(options.extract(key));
  const std::string age = FindText(rules, "min_age").value_or("0");
  const std::optional<int64_t> age_ms = ParseDuration(age);
  if (!age_ms) FailOption("min_age", "a time such as '30s'", age);
  min_age_ms = *age_ms;
  max_files = FindCount(rules, "max_files").value_or(1'000);
  if (max_files == 0) Fail(sqlstate::kBadParameter, "The 'max_files' must be at least 1");
  format = sql::SourceOf(context, table, std::move(options));
  format.is_one_batch = true;
  on_change = FindChoice<OnChange>(rules, "on_change",
                                   {{"fail", kFail}, {"append", kAppend}, {"reread", kReread}})
                  .value_or(kFail);
  max_bytes = MaxBatchBytes(rules);
  epoch = files::EpochOf(format);
  if (epoch && on_change != kAppend) shared_table = FindText(files::AllOptions(format), "table");
  if (on_change != kFail) source.WatchContents();
}

bool FileStream::IsUnderMinAge(const storage::FileStatus& file) const {
  return min_age_ms > 0 && NowMillis() - file.modified_ms < min_age_ms;
}

std::optional<Growth> FileStream::Unread(storage::ObjectStore& store,
                                         const storage::FileStatus& file,
                                         const std::optional<SeenFile>& seen_file,
                                         std::optional<int64_t> file_epoch) const {
  if (seen_file && IsUnchanged(file, *seen_file)) return std::nullopt;
  if (on_change == kAppend)
    return FindGrowth(store, file, seen_file ? &*seen_file : nullptr, max_bytes);
  if (seen_file && on_change == kFail) {
    Fail(sqlstate::kBadState,
         "'{}' has changed since it was read: it had {} bytes at {}, and has {} at {}. Move it "
         "away, or give the STREAM 'on_change' = 'append' or 'reread'. 'min_age' waits for files "
         "that are still being written.",
         file.path, seen_file->size_bytes, FormatMillis(seen_file->modified_ms), file.size_bytes,
         FormatMillis(file.modified_ms));
  }
  if (seen_file && seen_file->epoch && seen_file->epoch != file_epoch) {
    Fail(sqlstate::kBadState,
         "'{}' was read under 'epoch' {}, and has changed since. Reading it again under another "
         "would bring old values back, so give the new events a file of their own.",
         file.path, *seen_file->epoch);
  }
  return Growth{.next = {.size_bytes = file.size_bytes,
                         .modified_ms = file.modified_ms,
                         .is_reread = seen_file && !seen_file->is_passed,
                         .etag = file.etag}};
}

}  // namespace tarn::pipeline
