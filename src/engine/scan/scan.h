#pragma once

#include "engine/duck/duckdb.h"
#include "engine/session/tables.h"
#include "format/table/files/statistics.h"
#include "format/table/table.h"

// Reads data files through DuckDB's multi-file scan: by field id, without their deleted rows, and
// skipping the files that the query's filters rule out.
namespace tarn::engine {

// The rows that a scan reads from one data file, and a number by which the query can tell where a
// row came from.
struct ScanFile {
  table::FileRows rows;
  int32_t tag = 0;
  // If set, the rows are the union of these parts, and each row has its part's tag. See
  // GatherParts.
  std::shared_ptr<const std::vector<ScanFile>> parts;
};

// Gives a number, its tag, to each file that a scan opens, so that a row can identify its file with
// an integer. Thread-safe.
class FileTags {
 public:
  int32_t TagOf(const table::LiveFilePtr& file);
  table::LiveFilePtr FileOf(int32_t tag) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string_view, int32_t> tags_;
  std::vector<table::LiveFilePtr> files_;
};

// Virtual columns for a row's file tag, position and row id, under names that no user column hides.
constexpr const char* kTagColumn = "__tarn_tag";
constexpr const char* kPositionColumn = "__tarn_position";
constexpr const char* kRowIdColumn = "__tarn_row_id";

// Everything that defines one scan: its columns and its files. Besides `columns`, a scan has
// virtual columns that * does not give: _file, _pos, the `hidden` fields and the row lineage.
struct ScanSpec final : dd::TableFunctionInfo {
  // A whole version of a table. If `version` is null, there are no rows.
  struct Source {
    table::TablePtr table;
    const table::Version* version;
    std::shared_ptr<Reads> reads;                 // Where the scan records its filter.
    std::optional<table::Statistics> statistics;  // From ANALYZE.
  };

  std::string name;  // For EXPLAIN and error messages.
  std::vector<table::Field> columns;
  std::vector<table::Field> hidden;
  std::optional<table::Lineage> lineage;
  table::ColumnMatching matching;
  std::optional<Source> source;
  std::vector<ScanFile> files;  // The files to read if there is no `source`.
  bool has_tag = false;         // Whether the scan gives the tags of `files` as _tag.
  // If set, the scan has kTagColumn, kPositionColumn and kRowIdColumn.
  std::shared_ptr<FileTags> tags;
  // For the optimiser, if a filter that it cannot judge leaves only about this many rows.
  std::optional<int64_t> expected_rows;
  // Whether the scan has TableReader::PlaceColumn.
  bool has_places = false;
  // Set if the table was found through DuckDB's catalog.
  dd::optional_ptr<dd::TableCatalogEntry> entry;
  // Whether to refuse a file whose row count differs from the count in the table's metadata. A
  // commit drops a file once it has that many deletes, so any scan that finds rows to delete must
  // set this.
  bool checks_counts = false;
};

using ScanSpecPtr = dd::shared_ptr<ScanSpec>;

// A scan of the table that has no columns and no files yet.
ScanSpecPtr EmptyScan(const table::TableDefinition& table);

// A scan that has the table's columns under `schema`, but no files.
ScanSpecPtr ScanNothing(const table::Table& table, const table::Schema& schema);

// A scan of one version under `schema`. It has no rows if `version` is null.
ScanSpecPtr ScanVersion(ClientContext& context, const table::TablePtr& table,
                        const table::Version* version, const table::Schema& schema);

// A scan of the current rows for a statement that changes them. It has kTagColumn, kPositionColumn
// and kRowIdColumn.
ScanSpecPtr ScanToEdit(ClientContext& context, const table::TablePtr& table);

// A scan for an internal query, with fixed column names that no user's name can clash with. The
// columns are c0, c1, ... The virtual columns are _pos, _tag (the file's tag), and the row lineage
// as _row and _updated.
ScanSpecPtr ScanInternal(const table::TableDefinition& table, std::vector<table::Field> columns,
                         std::vector<ScanFile> files);

// `rows` as files to scan, all with the tag 0.
std::vector<ScanFile> Untagged(std::span<const table::FileRows> rows);

// The scan as an item of a FROM clause.
TableRefPtr ScanRef(ScanSpecPtr spec, const std::string& alias);

// Binds the scan for a catalog entry, which must hand DuckDB the function together with its bind
// `data`.
dd::TableFunction BindScan(ClientContext& context, ScanSpecPtr spec,
                           dd::unique_ptr<dd::FunctionData>& data);

// Runs the scan on the calling thread, and gives `consume` the spec's columns in order. `context`
// must have nothing else running.
void ScanOnThisThread(ClientContext& context, ScanSpecPtr spec,
                      const std::function<void(DataChunk&)>& consume);

// Adds the table function behind ScanRef to a database.
void RegisterScan(dd::ExtensionLoader& loader);

}  // namespace tarn::engine
