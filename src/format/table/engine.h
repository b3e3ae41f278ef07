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

// Narrows the reading of a file of records, most of whose cost is in making JSON of them.
struct RecordChoice {
  // A row's text or integer at each of `routes`, where it has one.
  using Texts = std::span<const std::optional<std::string_view>>;
  using Test = std::function<bool(Texts)>;

  std::vector<std::string> skipped_columns;  // plain words
  std::optional<int64_t> most_rows;
  // Each names a column, then fields within it, and may end with a map's key.
  std::vector<std::vector<std::string>> routes;
  // Each thread makes tests of its own. Rows that fail are left out.
  std::function<Test()> new_test;
};

// Rows that go from some files of records into another, without the cost of JSON.
struct RecordCopy {
  std::vector<std::string> paths;
  std::string column;   // a plain word: the one that is copied, field by field, where a row has it
  RecordChoice choice;  // of which only the routes and the test count
};

// The work on columnar files that a format needs and cannot do itself. The first three calls run
// wholly on the calling thread. Thread-safe.
class Engine {
 public:
  virtual ~Engine() = default;

  // Reads a file of a string column and a long one. `visit` gets runs of rows with one string.
  virtual void ReadPositions(
      const DataFile& file, const Field& path, const Field& position,
      const std::function<void(std::string_view, std::span<const uint64_t>)>& visit) = 0;

  // Writes such a file into `folder`, with `data_path` in every row.
  virtual DataFile WritePositions(const std::string& folder, const Field& path,
                                  const Field& position, const std::string& data_path,
                                  const Positions& positions, PendingFiles& pending) = 0;

  // Gives, in order, bytes for each row of `file` that are equal when the leaves of `columns` are.
  // Nulls are equal to each other.
  virtual void ReadKeys(const DataFile& file, const std::vector<Field>& columns,
                        const std::vector<NameMapping>& name_mapping,
                        const std::function<void(std::string_view)>& visit) = 0;

  // The rest are for Parquet files of metadata.
  virtual int64_t CountRows(const std::string& path) = 0;

  // A row is an object of its columns, as a struct and a map are. Rows come in any order, one at a
  // time, and empty ones do not come. Gives how many it looked at.
  virtual int64_t ReadRecords(const std::string& path, const RecordChoice& choice,
                              const std::function<void(Json&)>& visit) = 0;

  virtual DataFile WriteRecords(const std::string& folder, const std::vector<Field>& columns,
                                size_t count, const std::function<Json(size_t)>& row_at,
                                const RecordCopy& copy, PendingFiles& pending) = 0;
};

// Gives the instant of a local time in the session's zone, both in microseconds since 1970, or
// nothing if that is out of range. Thread-safe.
using LocalToInstant = std::function<std::optional<int64_t>(int64_t)>;

// What a format reaches its files through.
struct Io {
  std::shared_ptr<storage::ObjectStore> store;
  std::shared_ptr<Engine> engine;
  std::shared_ptr<storage::Keyring> keyring;
};

}  // namespace tarn::table
