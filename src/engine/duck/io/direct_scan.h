#pragma once

#include "engine/duck/duckdb.h"

// DuckDB's scan of Parquet, and those that are made from it, used without a query.
namespace tarn::duck {

dd::TableFunction FindTableFunction(ClientContext& context, const char* name);

dd::unique_ptr<dd::FunctionData> BindToPath(ClientContext& context, dd::BoundTableFunction& scan,
                                            const std::string& path,
                                            dd::named_argument_map_t options, Types& types,
                                            dd::vector<Identifier>& names);

// Runs on the calling thread alone. What it is given must outlive it.
class DirectScan {
 public:
  DirectScan(ClientContext& context, const dd::TableFunction& scan, dd::FunctionData& data,
             dd::vector<dd::column_t> columns, dd::TableFilterSet* filters = nullptr);

  // False at the end.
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
