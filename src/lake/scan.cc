#include "lake/scan.h"

#include "bridge/query.h"
#include "lake/columns.h"
#include "lake/table_reader.h"
#include "lake/tables.h"

namespace tarn::lake {
namespace {

constexpr const char* kFunction = "tarn_scan";

dd::TableFunction FindFunction(ClientContext& context, const char* name) {
  return *dd::ExtensionLoader(*context.db, "tarn").GetTableFunction(name).functions.functions[0];
}

const TableReader& ReaderOf(const dd::FunctionData& data) {
  return data.Cast<dd::MultiFileBindData>().multi_file_reader->Cast<TableReader>();
}

dd::unique_ptr<dd::FunctionData> BindSpec(ClientContext& context, ScanSpecPtr spec, Types& types,
                                          dd::vector<Identifier>& names) {
  dd::BoundTableFunction parquet(FindFunction(context, "parquet_scan"));
  parquet.function_info = std::move(spec);
  parquet.get_multi_file_reader =
      [](const dd::BoundTableFunction& function) -> dd::unique_ptr<dd::MultiFileReader> {
    return dd::make_uniq<TableReader>(
        dd::shared_ptr_cast<dd::TableFunctionInfo, ScanSpec>(function.function_info));
  };
  dd::vector<Value> paths = {Value("")};
  dd::named_argument_map_t options;
  // Without this, filters drop the NaN rows of files that other engines wrote.
  options["can_have_nan"] = Value::BOOLEAN(true);
  Types no_types;
  dd::vector<Identifier> no_names;
  const dd::TableFunctionRef no_ref;
  dd::TableFunctionBindInput input(paths, options, no_types, no_names, nullptr, nullptr, parquet,
                                   no_ref);
  auto data = parquet.bind(context, input, types, names);
  data->Cast<dd::MultiFileBindData>().virtual_columns = ReaderOf(*data).VirtualColumns();
  return data;
}

}  // namespace

ScanSpecPtr ScanNothing(const table::Table& table, const table::Schema& schema) {
  auto spec = dd::make_shared_ptr<ScanSpec>();
  spec->name = table.name();
  Columns columns = SplitColumns(table, schema);
  spec->columns = std::move(columns.visible);
  if (columns.versions) spec->hidden.push_back(*columns.versions);
  spec->lineage = table.lineage();
  spec->name_mapping = table.name_mapping();
  return spec;
}

ScanSpecPtr ScanVersion(ClientContext& context, const table::Table& table,
                        const table::Version* version, const table::Schema& schema) {
  TablesOf(context).NoteRead(table);
  ScanSpecPtr spec = ScanNothing(table, schema);
  if (version == nullptr) return spec;
  for (table::LiveFilePtr& file : table.Files(*version, schema)) {
    spec->files.push_back({{std::move(file)}});
  }
  return spec;
}

ScanSpecPtr ScanInternal(const table::Table& table, std::vector<table::Field> columns,
                         std::vector<ScanFile> files) {
  auto spec = dd::make_shared_ptr<ScanSpec>();
  spec->name = table.name();
  spec->columns = std::move(columns);
  for (size_t i = 0; i < spec->columns.size(); ++i) spec->columns[i].name = Format("c{}", i);
  spec->lineage = table.lineage().value_or(table::Lineage());
  spec->lineage->row_id.name = "_row";
  spec->lineage->last_updated.name = "_updated";
  spec->name_mapping = table.name_mapping();
  spec->files = std::move(files);
  spec->has_tag = true;
  return spec;
}

TableRefPtr ScanRef(ScanSpecPtr spec, const std::string& alias) {
  return bridge::FunctionRef(kFunction, std::move(spec), alias);
}

dd::TableFunction BindScan(ClientContext& context, ScanSpecPtr spec,
                           dd::unique_ptr<dd::FunctionData>& data) {
  Types types;
  dd::vector<Identifier> names;
  data = BindSpec(context, std::move(spec), types, names);
  return FindFunction(context, kFunction);
}

// Takes from DuckDB's scan only the callbacks that stay right when rows are deleted and columns
// are mapped. Those that answer from Parquet footers, such as its row count, would not.
void RegisterScan(dd::ExtensionLoader& loader) {
  const dd::TableFunction& parquet =
      *loader.GetTableFunction("parquet_scan").functions.functions[0];
  dd::TableFunction scan(
      kFunction, {}, parquet.function,
      [](ClientContext& context, dd::TableFunctionBindInput& input, Types& types,
         dd::vector<Identifier>& names) {
        return BindSpec(context, bridge::InfoOf<ScanSpec>(input), types, names);
      },
      parquet.init_global, parquet.init_local);
  scan.cardinality = parquet.cardinality;
  scan.table_scan_progress = parquet.table_scan_progress;
  scan.get_partition_data = parquet.get_partition_data;
  scan.get_metrics = parquet.get_metrics;
  scan.pushdown_expression = parquet.pushdown_expression;
  scan.projection_pushdown = true;
  scan.filter_pushdown = true;
  scan.filter_prune = true;
  scan.supports_pushdown_type = [](const dd::FunctionData&, idx_t column) {
    return !dd::IsVirtualColumn(column);
  };
  scan.get_virtual_columns = [](ClientContext&, dd::optional_ptr<dd::FunctionData> data) {
    return data->Cast<dd::MultiFileBindData>().virtual_columns;
  };
  scan.get_table_entry = [](dd::optional_ptr<const dd::FunctionData> data) {
    return ReaderOf(*data).spec().entry;
  };
  scan.to_string = [](dd::TableFunctionToStringInput& input) {
    dd::InsertionOrderPreservingMap<std::string> lines;
    lines["Table"] = ReaderOf(*input.bind_data).spec().name;
    return lines;
  };
  bridge::ForbidSerializing(scan);
  loader.RegisterFunction(std::move(scan));
}

}  // namespace tarn::lake
