#pragma once

#include "encoding/parquet/footer.h"
#include "encoding/parquet/legacy_columns.h"
#include "engine/duck/duckdb.h"
#include "io/storage/object_store.h"

namespace tarn::duck {

// DuckDB reaches a path through our ObjectStore if it is given with this in front. It then takes
// the path literally, never as a glob.
constexpr const char* kStorePrefix = "tarn://";

// Has the Parquet file read with its variants marked, as MarkVariants says. `file` needs its
// extended_info.
void ExpectVariants(dd::OpenFileInfo& file);
// Likewise has it refused unless it has that many rows.
void ExpectRows(dd::OpenFileInfo& file, int64_t count);

// Runs `open`, in which DuckDB opens one Parquet file on this thread. Gives the columns that the
// footer shows to be in Spark's legacy calendar.
std::optional<parquet::LegacyColumns> FindLegacyColumns(const std::function<void()>& open);

// Runs `finish`, in which DuckDB writes the footer of the Parquet file at `path` and closes it. The
// footer gets `edit` on its way. Says by how many bytes that made the file grow.
int64_t FinishWithSchema(const std::string& path, const parquet::SchemaEdit& edit,
                         const std::function<void()>& finish);

void RegisterFileSystem(dd::DatabaseInstance& db, std::shared_ptr<storage::ObjectStore> store);

}  // namespace tarn::duck
