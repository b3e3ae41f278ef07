#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/types/column_stats.h"
#include "format/table/schema/shredding.h"
#include "io/storage/object_store.h"

// The two encoders behind ParquetWriter: Tarn's own for flat columns, and DuckDB's for the rest.
namespace tarn::duck {

// The rows of one row group, before they are encoded.
using RowGroup = dd::unique_ptr<dd::ColumnDataCollection>;

// One Parquet file that is being written. Threads may build and add row groups at once.
class ParquetFile {
 public:
  // Builds one row group of the file. Not thread-safe.
  class GroupBuilder {
   public:
    virtual ~GroupBuilder() = default;

    virtual void Append(DataChunk& rows) = 0;
    // Gives an empty builder all of its rows at once.
    virtual void AppendAll(RowGroup rows) {
      for (DataChunk& chunk : rows->Chunks()) Append(chunk);
    }

    virtual idx_t row_count() const = 0;
    // About how many bytes the rows take without compression.
    virtual idx_t raw_bytes() const = 0;

    // Finishes encoding, and returns the rows' statistics. Fails on a value that a table cannot
    // hold.
    virtual StatsById Encode() = 0;
    // Adds the encoded rows to the end of the file.
    virtual void Write() = 0;
  };

  virtual ~ParquetFile() = default;

  virtual std::unique_ptr<GroupBuilder> NewGroup() = 0;
  virtual int64_t size_bytes() = 0;

  // Makes the file durable, and sets the row count and the size in `file`.
  virtual void Finish(table::DataFile& file) = 0;
};

// What a ParquetFile is made from. The members must outlive the file.
struct ParquetSpec {
  storage::ObjectStore& store;
  const std::vector<table::Field>& fields;
  const std::string& codec;
  bool packs_deltas;
  const table::Shredding& shredding;
};

// Whether OpenFlatFile can write the spec's columns with the spec's codec.
bool IsFlat(const ParquetSpec& spec);
std::unique_ptr<ParquetFile> OpenFlatFile(ClientContext& context, const ParquetSpec& spec,
                                          const std::string& path);

// How variants are shredded is chosen from a sample of `first_rows`.
std::unique_ptr<ParquetFile> OpenNestedFile(ClientContext& context, const ParquetSpec& spec,
                                            const std::string& path,
                                            const dd::ColumnDataCollection& first_rows);

// Returns the keys and values for the footer of a file that has `fields`.
std::map<std::string, std::string> FooterMetadata(const std::vector<table::Field>& fields);

}  // namespace tarn::duck
