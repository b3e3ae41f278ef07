#pragma once

#include "engine/duck/duckdb.h"

// Runs DuckDB's Parquet scan, or a table function derived from that scan, without a query.
namespace tarn::duck {

// The first overload of the table function `name`.
dd::TableFunction FindTableFunction(ClientContext& context, const char* name);

// Binds `scan` to the file at `path`, and fills `types` and `names` with the file's columns.
dd::unique_ptr<dd::FunctionData> BindToPath(ClientContext& context, dd::BoundTableFunction& scan,
                                            const std::string& path,
                                            dd::named_argument_map_t options, Types& types,
                                            dd::vector<Identifier>& names);

// Reads the rows of a bound scan, entirely on the calling thread. The constructor's reference and
// pointer arguments must outlive the object.
class DirectScan {
 public:
  DirectScan(ClientContext& context, const dd::TableFunction& scan, dd::FunctionData& data,
             dd::vector<dd::column_t> columns, dd::TableFilterSet* filters = nullptr);

  // Replaces `rows` with the next chunk. Returns false at the end of the scan.
  bool Next(DataChunk& rows);

 private:
  ClientContext& context_;
  const dd::TableFunction& scan_;
  dd::FunctionData& data_;
  dd::ThreadContext thread_;
  dd::unique_ptr<dd::GlobalTableFunctionState> global_;
  dd::unique_ptr<dd::LocalTableFunctionState> local_;
};

}  // namespace tarn::duck
