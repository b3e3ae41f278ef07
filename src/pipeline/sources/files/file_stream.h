#pragma once

#include "pipeline/plan/stream.h"
#include "pipeline/sources/files/file_source.h"
#include "pipeline/sources/files/growing_file.h"
#include "sql/resolver/resolved.h"

namespace tarn::pipeline {

// One stream that reads files, with its options, for one batch.
struct FileStream {
  enum OnChange : uint8_t { kFail, kAppend, kReread };

  FileStream(ClientContext& context, const Stream& stream, const table::FileTable& table,
             table::Properties options, FileSource& source);

  bool IsUnderMinAge(const storage::FileStatus& file) const;
  bool quarantines() const { return files::ModeOf(format) == files::ErrorPolicy::kQuarantine; }

  // Returns the part of the file that is unread, if any. `seen_file` is the flow's entry for the
  // file, and `file_epoch` is the epoch under which the file would be read. Fails if the file has
  // changed in a way that the stream does not allow.
  std::optional<Growth> Unread(storage::ObjectStore& store, const storage::FileStatus& file,
                               const std::optional<SeenFile>& seen_file,
                               std::optional<int64_t> file_epoch) const;

  const Stream* stream;
  FileSource* source;
  files::Source format;  // How to read the files. It lists none.
  OnChange on_change;
  int64_t min_age_ms;
  size_t max_files;
  uint64_t max_bytes;
  std::optional<int64_t> epoch;  // Nothing unless the files are a change log.
  // If the stream takes one table's events from files that other streams can share, that table.
  std::optional<std::string> shared_table;
};

}  // namespace tarn::pipeline
