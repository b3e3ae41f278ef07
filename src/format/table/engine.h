#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "format/table/table.h"
#include "io/storage/object_store.h"

namespace tarn::storage {
class Keyring;
}

namespace tarn::table {

// Selects the rows and columns to read from a Parquet file of metadata records, such as a Delta
// checkpoint. Most of the cost of reading is in converting rows to JSON, so rows are tested first.
struct RecordChoice {
  // One row's string or integer, as text, at each of `field_paths`. Nothing where it has no value.
  using Texts = std::span<const std::optional<std::string_view>>;
  using Test = std::function<bool(Texts)>;

  // These names are put into SQL without escaping, so they must be plain identifiers.
  std::vector<std::string> skipped_columns;
  std::optional<int64_t> max_rows;
  // The fields that a test sees. Each path names a column, then fields within that column, and may
  // end with a map's key.
  std::vector<std::vector<std::string>> field_paths;
  // Makes a test, which only one thread uses. Rows that fail the test are left out.
  std::function<Test()> new_test;
};

// Rows to copy from existing files of records into a new file, without converting them to JSON.
struct RecordCopy {
  std::vector<std::string> paths;
  // The one column that is copied, field by field, from the rows that have a value in it. The name
  // must be a plain identifier.
  std::string column;
  // Only `field_paths` and `new_test` apply.
  RecordChoice choice;
};

// The keys that some equality delete files remove. Thread-safe.
class DeletedKeys {
 public:
  virtual ~DeletedKeys() = default;

  // The rows of `file` whose keys are in a delete file with a sequence number above `sequence`.
  virtual Positions RowsIn(const DataFile& file, int64_t sequence) const = 0;
};

// Reads and writes columnar files for the table formats, which cannot depend on the query engine.
// ReadPositions, WritePositions and ReadDeletedKeys run wholly on the calling thread. Thread-safe.
class Engine {
 public:
  virtual ~Engine() = default;

  // Reads a position delete file, whose columns are the string `path` and the long `position`.
  // `visit` gets runs of positions that have the same path.
  virtual void ReadPositions(
      const DataFile& file, const Field& path, const Field& position,
      const std::function<void(std::string_view, std::span<const uint64_t>)>& visit) = 0;

  // Writes a position delete file into `folder`, with `data_path` in every row.
  virtual DataFile WritePositions(const std::string& folder, const Field& path,
                                  const Field& position, const std::string& data_path,
                                  const Positions& positions, PendingFiles& pending) = 0;

  // Reads equality delete files, each given with its sequence number. Two rows have equal keys if
  // they are equal in the leaf fields of `columns`. Nulls are equal to each other. The result must
  // not be used after the engine has been destroyed.
  virtual std::unique_ptr<DeletedKeys> ReadDeletedKeys(
      std::span<const std::pair<DataFile, int64_t>> files, const std::vector<Field>& columns,
      const std::vector<NameMapping>& name_mapping) = 0;

  // The remaining methods are for Parquet files of metadata records.
  virtual int64_t CountRows(const std::string& path) = 0;

  // Calls `visit` with each chosen row as a JSON object. Structs and maps become objects too. Rows
  // come one at a time, in any order, and rows that are all null are skipped. Returns the number of
  // rows that were examined.
  virtual int64_t ReadRecords(const std::string& path, const RecordChoice& choice,
                              const std::function<void(Json&)>& visit) = 0;

  // Writes one file into `folder`: `count` rows from `row_at`, then the rows that `copy` selects.
  virtual DataFile WriteRecords(const std::string& folder, const std::vector<Field>& columns,
                                size_t count, const std::function<Json(size_t)>& row_at,
                                const RecordCopy& copy, PendingFiles& pending) = 0;
};

// Converts a local time in the session's zone to an instant, both in microseconds since 1970.
// Returns nothing if the instant is out of range. Thread-safe.
using LocalToInstant = std::function<std::optional<int64_t>(int64_t)>;

// The services through which a format reads and writes a table's files.
struct Io {
  std::shared_ptr<storage::ObjectStore> store;
  std::shared_ptr<Engine> engine;
  std::shared_ptr<storage::Keyring> keyring;
};

}  // namespace tarn::table
