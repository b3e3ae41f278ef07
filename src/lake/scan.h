#pragma once

#include "bridge/duckdb.h"
#include "table/change_plan.h"
#include "table/table.h"

// Reads data files through DuckDB's Parquet reader: by field id, without their deleted rows, and
// skipping the files that the query's filters rule out.
namespace tarn::lake {

struct ScanFile {
  table::FileRows rows;
  int32_t tag = 0;
};

// Beside `columns`, a scan has these outside *: _file, _pos, the `hidden` fields and the lineage.
struct ScanSpec final : dd::TableFunctionInfo {
  std::string name;  // for EXPLAIN
  std::vector<table::Field> columns;
  std::vector<table::Field> hidden;
  std::optional<table::Lineage> lineage;
  std::vector<table::NameMapping> name_mapping;
  std::vector<ScanFile> files;
  bool has_tag = false;
  dd::optional_ptr<dd::TableCatalogEntry> entry;  // if the table was found through one
};

using ScanSpecPtr = dd::shared_ptr<ScanSpec>;

// The table's columns under `schema`, with no files.
ScanSpecPtr ScanNothing(const table::Table& table, const table::Schema& schema);

// The rows of one version, or none if it is null.
ScanSpecPtr ScanVersion(ClientContext& context, const table::Table& table,
                        const table::Version* version, const table::Schema& schema);

// A scan for a query of our own, which holds no name of the user's. Its columns are c0, c1, ...;
// outside * are _pos, _tag (the file's), and the lineage as _row and _updated.
ScanSpecPtr ScanInternal(const table::Table& table, std::vector<table::Field> columns,
                         std::vector<ScanFile> files);

TableRefPtr ScanRef(ScanSpecPtr spec, const std::string& alias);

// For a catalog entry, which hands DuckDB the function together with its bound data.
dd::TableFunction BindScan(ClientContext& context, ScanSpecPtr spec,
                           dd::unique_ptr<dd::FunctionData>& data);

void RegisterScan(dd::ExtensionLoader& loader);

}  // namespace tarn::lake
