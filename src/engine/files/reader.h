#pragma once

#include "base/options.h"
#include "engine/files/change_log.h"
#include "engine/files/inference/inferred_type.h"
#include "engine/files/listing.h"
#include "engine/files/scan/batch.h"

// The interfaces that a file format implements. A FileFormat opens a Reader on each file, the
// Reader cuts its file into Parts, and threads turn the Parts into rows.
namespace tarn::files {

class RecordBlock;

// A run of consecutive records of one file. Only one thread uses a part.
class Part {
 public:
  virtual ~Part() = default;

  // For schema inference: adds the kinds of the values in all of the part's records to `columns`.
  virtual void Observe(InferredType& /*columns*/, const ErrorReporter& /*reporter*/) {}
  // Adds the part's next rows to `batch`, which is empty. Returns false if no more rows follow.
  virtual bool Read(RowBatch& batch) = 0;

  // For a part of File::records, the records that the rows come from. Set once there are rows.
  std::shared_ptr<const RecordBlock> records;
};

// One pass over one file, which cuts the file into parts. One thread at a time calls a reader, and
// a reader outlives its parts.
class Reader {
 public:
  virtual ~Reader() = default;

  // Adds the columns that the file declares to `columns`. Returns true if schema inference must
  // also observe the file's records.
  virtual bool Describe(InferredType& columns) = 0;
  // The next part, or null at the end of the file. Other threads wait during this call, so parsing
  // is left to the part.
  virtual std::unique_ptr<Part> Next(const ErrorReporter& reporter) = 0;
};

// A file format, with the options that one query gave it. Open is thread-safe.
class FileFormat {
 public:
  virtual ~FileFormat() = default;

  virtual std::unique_ptr<Reader> Open(const File& file, const ErrorReporter& reporter) const = 0;
  // Called after schema inference, so that the format can amend the files' columns. The first
  // `provided` columns have the types of a provided schema.
  virtual void FinalizeColumns(std::vector<table::Field>& /*columns*/, size_t /*provided*/) {}
  // The columns that the format adds, and that * does not select. `data_columns` are the columns
  // that come from the files' contents.
  virtual std::vector<table::Field> HiddenColumns(std::span<const ScanColumn> /*data_columns*/) {
    return {};
  }
  // Null unless the files are a database's changes.
  virtual std::shared_ptr<ChangeLog> change_log() const { return nullptr; }
};

// Everything that a FileFormat is made from.
struct Request {
  std::unique_ptr<storage::ReadableFile> Open(const File& file) const {
    return store->Open(file.path);
  }

  ClientContext& context;
  std::shared_ptr<storage::ObjectStore> store;
  OptionMap options;
  // The provided schema's columns, except for those that key=value folders fill.
  std::vector<table::Field> provided;
  std::vector<table::Field> expected;  // See Source::expected.
  bool is_sample = false;              // See Source::is_sample.
  // Null except in a stream. Text that the stream keeps for the format from batch to batch. The
  // format may change the text.
  std::string* note = nullptr;
  // Like `note`, but for the state of each source table of a change log.
  LogMemory* logs = nullptr;
  std::vector<const Records*> partitions;  // The File::records of each file that has them.
  std::optional<std::vector<std::string>> key_columns;  // See Source::key_columns.
};

using FormatPtr = std::unique_ptr<FileFormat>;

// A format's entry in the registry, Formats().
struct FormatEntry {
  // How much a file says about its types. In kText every value is text, kKinds has JSON's few kinds
  // of value, and a kTyped file declares its types in full.
  enum Typing : uint8_t { kText, kKinds, kTyped };

  std::string name;
  std::vector<std::string> extensions;
  Typing typing;
  std::vector<std::string> options;  // The options that the format takes besides the scan's.
  FormatPtr (*make)(const Request&);
};

}  // namespace tarn::files
