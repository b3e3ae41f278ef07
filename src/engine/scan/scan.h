#pragma once

#include "engine/duck/duckdb.h"
#include "engine/session/tables.h"
#include "format/table/files/statistics.h"
#include "format/table/table.h"

// Reads data files through DuckDB's multi-file scan: by field id, without their deleted rows, and
// skipping the files that the query's filters rule out.
namespace tarn::engine {

struct ScanFile {
  table::FileRows rows;
  int32_t tag = 0;
  std::shared_ptr<const std::vector<ScanFile>> parts;  // if set, each row has its part's tag
};

// Numbers the files that a scan opens. Thread-safe.
class FileTags {
 public:
  int32_t TagOf(const table::LiveFilePtr& file);
  table::LiveFilePtr FileOf(int32_t tag) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string_view, int32_t> tags_;
  std::vector<table::LiveFilePtr> files_;
};

// Where a row lies, and its id, under names that no user's column hides.
constexpr const char* kTagColumn = "__tarn_tag";
constexpr const char* kPositionColumn = "__tarn_position";
constexpr const char* kRowIdColumn = "__tarn_row_id";

// Beside `columns`, a scan has these outside *: _file, _pos, the `hidden` fields and the lineage.
struct ScanSpec final : dd::TableFunctionInfo {
  // A whole version, or no rows if that is null.
  struct Source {
    table::TablePtr table;
    const table::Version* version;
    std::shared_ptr<Reads> reads;
    std::optional<table::Statistics> statistics;
  };

  std::string name;  // for EXPLAIN
  std::vector<table::Field> columns;
  std::vector<table::Field> hidden;
  std::optional<table::Lineage> lineage;
  table::ColumnMatching matching;
  std::optional<Source> source;
  std::vector<ScanFile> files;                    // if there is no source
  bool has_tag = false;                           // gives those files' tags as _tag
  std::shared_ptr<FileTags> tags;                 // if set, it has the three columns above
  dd::optional_ptr<dd::TableCatalogEntry> entry;  // if the table was found through one
  // Refuses a file whose rows are not as many as the table says. A commit drops a file once it has
  // that many deletes, so any scan that finds rows to delete must set this.
  bool checks_counts = false;
};

using ScanSpecPtr = dd::shared_ptr<ScanSpec>;

// A scan of the table that has no columns and no files yet.
ScanSpecPtr EmptyScan(const table::TableDefinition& table);

// The table's columns under `schema`, with no files.
ScanSpecPtr ScanNothing(const table::Table& table, const table::Schema& schema);

// The rows of one version under `schema`, or none if it is null.
ScanSpecPtr ScanVersion(ClientContext& context, const table::TablePtr& table,
                        const table::Version* version, const table::Schema& schema);

// The current rows, with the columns that say where each lies.
ScanSpecPtr ScanToEdit(ClientContext& context, const table::TablePtr& table);

// A scan for a query of our own, which holds no name of the user's. Its columns are c0, c1, ...;
// outside * are _pos, _tag (the file's), and the lineage as _row and _updated.
ScanSpecPtr ScanInternal(const table::TableDefinition& table, std::vector<table::Field> columns,
                         std::vector<ScanFile> files);

std::vector<ScanFile> Untagged(std::span<const table::FileRows> rows);

TableRefPtr ScanRef(ScanSpecPtr spec, const std::string& alias);

// For a catalog entry, which hands DuckDB the function together with its bound data.
dd::TableFunction BindScan(ClientContext& context, ScanSpecPtr spec,
                           dd::unique_ptr<dd::FunctionData>& data);

// Reads the columns in order, on this thread alone. `context` must have nothing else running.
void ScanHere(ClientContext& context, ScanSpecPtr spec,
              const std::function<void(DataChunk&)>& consume);

void RegisterScan(dd::ExtensionLoader& loader);

}  // namespace tarn::engine
