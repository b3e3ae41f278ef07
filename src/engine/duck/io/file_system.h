#pragma once

#include "encoding/parquet/footer.h"
#include "encoding/parquet/legacy_columns.h"
#include "engine/duck/duckdb.h"
#include "io/storage/object_store.h"

// A DuckDB file system on top of Tarn's ObjectStore. It also edits Parquet footers as DuckDB reads
// and writes them, for the features that DuckDB's reader and writer lack.
namespace tarn::duck {

// DuckDB accesses a path that has this prefix through the ObjectStore, and takes the path
// literally, never as a glob.
constexpr const char* kStorePrefix = "tarn://";

// Requests that MarkVariants be applied to the Parquet file's footer when the file is opened.
// `file.extended_info` must be set.
void ExpectVariants(dd::OpenFileInfo& file);
// Makes opening the Parquet file fail unless it has `count` rows. `file.extended_info` must be set.
void ExpectRows(dd::OpenFileInfo& file, int64_t count);

// Runs `open`, in which DuckDB must open one Parquet file on this thread. Returns the columns that
// the file's footer shows to be in Spark's legacy calendar.
std::optional<parquet::LegacyColumns> FindLegacyColumns(const std::function<void()>& open);

// Runs `finish`, in which DuckDB writes the footer of the Parquet file at `path` and closes the
// file. Applies `edit` to the footer's schema before the footer is stored, and returns the number
// of bytes that the edit added.
int64_t FinishWithSchema(const std::string& path, const parquet::ParquetSchemaEdit& edit,
                         const std::function<void()>& finish);

// Makes `db` use `store` for S3 paths and for paths that start with kStorePrefix.
void RegisterFileSystem(dd::DatabaseInstance& db, std::shared_ptr<storage::ObjectStore> store);

}  // namespace tarn::duck
