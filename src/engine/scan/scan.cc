#include "engine/scan/scan.h"

#include <numeric>

#include "engine/duck/io/direct_scan.h"
#include "engine/duck/io/scan_errors.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "engine/scan/file_list.h"
#include "engine/scan/filters.h"
#include "engine/scan/table_reader.h"
#include "engine/session/tables.h"

namespace tarn::engine {
namespace {

constexpr const char* kFunction = duck::kTableScan;

const TableReader& ReaderOf(const dd::FunctionData& data) {
  return data.Cast<dd::MultiFileBindData>().multi_file_reader->Cast<TableReader>();
}

FileList& FilesOf(const dd::FunctionData& data) {
  return data.Cast<dd::MultiFileBindData>().file_list->Cast<FileList>();
}

// DuckDB's Parquet scan, which is the same function for every database.
std::atomic<dd::table_function_t> parquet_scan;

void Scan(ClientContext& context, dd::TableFunctionInput& input, DataChunk& output) {
  try {
    parquet_scan.load()(context, input, output);
  } catch (const std::exception& exception) {
    duck::FailScanning(input, exception);
  }
}

void ReportMetrics(dd::TableFunctionGetMetricsInput& input) {
  const auto& files =
      input.global_state->Cast<dd::MultiFileGlobalState>().file_list.Cast<FileList>();
  if (input.local_state) {
    input.operator_metrics.rows_scanned =
        input.local_state->Cast<dd::MultiFileLocalState>().rows_scanned;
  }
  const auto read = static_cast<int64_t>(files.GetTotalFileCount());
  input.operator_metrics.AddExtraInfo("Files Read", std::to_string(read));
  input.operator_metrics.AddExtraInfo("Files Skipped",
                                      std::to_string(files.UnfilteredCount() - read));
}

// Lists each scan's files during planning. Listing may run another query, which can use every
// thread only until the main query has begun. A scan that awaits a join's filter lists later.
void ListEarly(const dd::LogicalOperator& plan) {
  for (const auto& child : plan.children) ListEarly(*child);
  const FileList* files = FileListOf(plan);
  if (files != nullptr && !plan.Cast<dd::LogicalGet>().dynamic_filters) files->Listed();
}

dd::unique_ptr<dd::FunctionData> BindSpec(ClientContext& context, ScanSpecPtr spec, Types& types,
                                          dd::vector<Identifier>& names) {
  dd::BoundTableFunction parquet(duck::FindTableFunction(context, "parquet_scan"));
  parquet.function_info = std::move(spec);
  parquet.get_multi_file_reader =
      [](const dd::BoundTableFunction& function) -> dd::unique_ptr<dd::MultiFileReader> {
    return dd::make_uniq<TableReader>(
        dd::shared_ptr_cast<dd::TableFunctionInfo, ScanSpec>(function.function_info));
  };
  dd::named_argument_map_t options;
  // Without this option, filters drop the NaN rows of files that other engines wrote.
  options["can_have_nan"] = Value::BOOLEAN(true);
  auto data = duck::BindToPath(context, parquet, "", std::move(options), types, names);
  data->Cast<dd::MultiFileBindData>().virtual_columns = ReaderOf(*data).VirtualColumns();
  return data;
}

}  // namespace

int32_t FileTags::TagOf(const table::LiveFilePtr& file) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = tags_.try_emplace(file->path, files_.size());
  if (is_new) files_.push_back(file);
  return entry->second;
}

table::LiveFilePtr FileTags::FileOf(int32_t tag) const {
  const std::scoped_lock lock(mutex_);
  return files_.at(tag);
}

ScanSpecPtr EmptyScan(const table::TableDefinition& table) {
  auto spec = dd::make_shared_ptr<ScanSpec>();
  spec->name = table.name();
  spec->lineage = table.lineage();
  spec->matching = table.matching();
  return spec;
}

ScanSpecPtr ScanNothing(const table::Table& table, const table::Schema& schema) {
  ScanSpecPtr spec = EmptyScan(table);
  Columns columns = SplitColumns(table, schema);
  spec->columns = std::move(columns.visible);
  if (columns.versions) spec->hidden.push_back(*columns.versions);
  return spec;
}

ScanSpecPtr ScanVersion(ClientContext& context, const table::TablePtr& table,
                        const table::Version* version, const table::Schema& schema) {
  ScanSpecPtr spec = ScanNothing(*table, schema);
  spec->source = ScanSpec::Source{.table = table,
                                  .version = version,
                                  .reads = TablesOf(context).reads(),
                                  .statistics = table::Statistics::Of(*table)};
  return spec;
}

ScanSpecPtr ScanToEdit(ClientContext& context, const table::TablePtr& table) {
  ScanSpecPtr spec = ScanVersion(context, table, table->current(), table->schema());
  spec->tags = std::make_shared<FileTags>();
  spec->checks_counts = true;
  return spec;
}

std::vector<ScanFile> Untagged(std::span<const table::FileRows> rows) {
  std::vector<ScanFile> files;
  for (const table::FileRows& of_file : rows) files.push_back({of_file});
  return files;
}

ScanSpecPtr ScanInternal(const table::TableDefinition& table, std::vector<table::Field> columns,
                         std::vector<ScanFile> files) {
  ScanSpecPtr spec = EmptyScan(table);
  spec->columns = std::move(columns);
  for (size_t i = 0; i < spec->columns.size(); ++i) {
    table::Field& column = spec->columns[i];
    column.stored_name = column.StoredName();
    column.name = Format("c{}", i);
  }
  spec->lineage = table.lineage().value_or(table::Lineage());
  spec->lineage->row_id.name = "_row";
  spec->lineage->last_updated.name = "_updated";
  spec->files = std::move(files);
  spec->has_tag = true;
  return spec;
}

TableRefPtr ScanRef(ScanSpecPtr spec, const std::string& alias) {
  return duck::FunctionRef(kFunction, std::move(spec), alias);
}

dd::TableFunction BindScan(ClientContext& context, ScanSpecPtr spec,
                           dd::unique_ptr<dd::FunctionData>& data) {
  Types types;
  dd::vector<Identifier> names;
  data = BindSpec(context, std::move(spec), types, names);
  return duck::FindTableFunction(context, kFunction);
}

void ScanOnThisThread(ClientContext& context, ScanSpecPtr spec,
                      const std::function<void(DataChunk&)>& consume) {
  context.RunFunctionInTransaction([&] {
    dd::vector<dd::column_t> ids(spec->columns.size());
    std::iota(ids.begin(), ids.end(), 0);
    DataChunk rows;
    rows.Initialize(context, duck::ToDuck(spec->columns));
    dd::unique_ptr<dd::FunctionData> data;
    const dd::TableFunction scan = BindScan(context, std::move(spec), data);
    for (duck::DirectScan direct(context, scan, *data, std::move(ids)); direct.Next(rows);)
      consume(rows);
  });
}

// Takes from DuckDB's Parquet scan only the callbacks that stay correct when rows are deleted and
// columns are mapped. The callbacks that answer from Parquet footers, such as the row count, would
// be wrong.
void RegisterScan(dd::ExtensionLoader& loader) {
  const dd::TableFunction& parquet =
      *loader.GetTableFunction("parquet_scan").functions.functions[0];
  parquet_scan = parquet.function;
  dd::TableFunction scan(
      kFunction, {}, Scan,
      [](ClientContext& context, dd::TableFunctionBindInput& input, Types& types,
         dd::vector<Identifier>& names) {
        return BindSpec(context, duck::InfoOf<ScanSpec>(input), types, names);
      },
      parquet.init_global, parquet.init_local);
  scan.cardinality = parquet.cardinality;
  scan.table_scan_progress = parquet.table_scan_progress;
  scan.get_partition_data = parquet.get_partition_data;
  scan.get_metrics = ReportMetrics;
  scan.pushdown_complex_filter = [](ClientContext&, dd::LogicalGet& get, dd::FunctionData* data,
                                    dd::vector<BoundExpr>& conditions) {
    duck::VariantReader::Of(get)->Narrow(get, conditions);
    FilesOf(*data).Narrow(ToPredicate(conditions, get, ReaderOf(*data).spec().columns));
  };
  scan.statistics = [](ClientContext&, const dd::FunctionData* data, dd::column_t column) {
    const std::vector<table::Field>& columns = ReaderOf(*data).spec().columns;
    return column < columns.size() ? FilesOf(*data).Statistics(columns[column]) : nullptr;
  };
  scan.pushdown_expression = parquet.pushdown_expression;
  scan.projection_pushdown = true;
  scan.filter_pushdown = true;
  scan.filter_prune = true;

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
  duck::ForbidSerializing(scan);
  loader.RegisterFunction(std::move(scan));

  dd::OptimizerExtension extension;
  extension.optimize_function = [](dd::OptimizerExtensionInput&,
                                   dd::unique_ptr<dd::LogicalOperator>& plan) { ListEarly(*plan); };
  dd::OptimizerExtension::Register(loader.GetDatabaseInstance().config, std::move(extension));
}

}  // namespace tarn::engine
