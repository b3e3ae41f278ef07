#include "engine/duck/io/direct_scan.h"

namespace tarn::duck {

dd::TableFunction FindTableFunction(ClientContext& context, const char* name) {
  return *dd::ExtensionLoader(*context.db, "tarn").GetTableFunction(name).functions.functions[0];
}

dd::unique_ptr<dd::FunctionData> BindToPath(ClientContext& context, dd::BoundTableFunction& scan,
                                            const std::string& path,
                                            dd::named_argument_map_t options, Types& types,
                                            dd::vector<Identifier>& names) {
  dd::vector<Value> paths = {Value(path)};
  Types no_types;
  dd::vector<Identifier> no_names;
  const dd::TableFunctionRef no_ref;
  dd::TableFunctionBindInput input(paths, options, no_types, no_names, nullptr, nullptr, scan,
                                   no_ref);
  return scan.bind(context, input, types, names);
}

DirectScan::DirectScan(ClientContext& context, const dd::TableFunction& scan,
                       dd::FunctionData& data, dd::vector<dd::column_t> columns,
                       dd::TableFilterSet* filters)
    : context_(context), scan_(scan), data_(data), thread_(context) {
  dd::TableFunctionInitInput init(&data, std::move(columns), {}, filters);
  global_ = scan.init_global(context, init);
  // Read-ahead could deadlock: it waits for worker threads, which may all be waiting for this scan.
  global_->Cast<dd::MultiFileGlobalState>().read_ahead.reset();
  dd::ExecutionContext execution(context, thread_, nullptr);
  local_ = scan.init_local(execution, init, global_.get());
}

bool DirectScan::Next(DataChunk& rows) {
  rows.Reset();
  dd::TableFunctionInput input(&data_, local_.get(), global_.get());
  scan_.function(context_, input, rows);
  return rows.size() > 0;
}

}  // namespace tarn::duck
