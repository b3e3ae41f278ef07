#pragma once

#include "base/options.h"
#include "engine/files/change_log.h"
#include "engine/files/inference/inferred_type.h"
#include "engine/files/listing.h"
#include "engine/files/scan/batch.h"

// What the scan needs of a format.
namespace tarn::files {

// Some records of a file, for one thread.
class Part {
 public:
  virtual ~Part() = default;

  // Notes the kinds of values in all of its records.
  virtual void Observe(InferredType& /*columns*/, const Faults& /*faults*/) {}
  // Adds rows to an empty batch. False if it has no more after these.
  virtual bool Read(Batch& batch) = 0;
};

// One pass over one file. It outlives its parts.
class Reader {
 public:
  virtual ~Reader() = default;

  // Notes the columns that the file declares. True if its records must be observed too.
  virtual bool Describe(InferredType& columns) = 0;
  // Null at the end. Other threads wait meanwhile, so parsing is left to the part.
  virtual std::unique_ptr<Part> Next(const Faults& faults) = 0;
};

// A format as one query uses it. Thread-safe.
class FileFormat {
 public:
  virtual ~FileFormat() = default;

  virtual std::unique_ptr<Reader> Open(const File& file, const Faults& faults) const = 0;
  // Called once the files have been surveyed. It may amend their columns, of which the first
  // `provided` have the types of a provided schema.
  virtual void Settle(std::vector<table::Field>& /*columns*/, size_t /*provided*/) {}
  // The columns that it adds outside *. It is told the files' own.
  virtual std::vector<table::Field> Hidden(std::span<const Column> /*own*/) { return {}; }
  // Null unless the files are a database's changes.
  virtual std::shared_ptr<ChangeLog> change_log() const { return nullptr; }
};

struct Request {
  std::unique_ptr<storage::ReadableFile> Open(const File& file) const {
    return store->Open(file.path);
  }

  ClientContext& context;
  std::shared_ptr<storage::ObjectStore> store;
  OptionMap options;
  std::vector<table::Field> provided;  // less those that folders' names give
  std::vector<table::Field> expected;  // as in Source
  bool is_sample = false;              // as in Source
  // If set, what the format wants to know of a stream's earlier batches. It may change it.
  std::string* note = nullptr;
  LogMemory* logs = nullptr;  // the same, for a change log's tables
};

using FormatPtr = std::unique_ptr<FileFormat>;

struct FormatEntry {
  // What a file says of types: all is text, JSON's few kinds, or all that there is to say.
  enum Typing : uint8_t { kText, kKinds, kTyped };

  const char* place_name() const { return typing == kTyped ? "row" : "line"; }

  std::string name;
  std::vector<std::string> extensions;
  Typing typing;
  std::vector<std::string> options;
  FormatPtr (*make)(const Request&);
};

}  // namespace tarn::files
