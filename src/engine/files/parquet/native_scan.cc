#include "engine/files/parquet/native_scan.h"

#include <duckdb/common/multi_file/table_function_multi_file.hpp>

#include "engine/duck/errors.h"
#include "engine/duck/io/file_system.h"
#include "engine/duck/io/rebase.h"
#include "engine/duck/io/scan_errors.h"
#include "engine/duck/query/query.h"
#include "engine/duck/variant/reader.h"
#include "engine/duck/variant/vectors.h"
#include "engine/files/scan/file_columns.h"
#include "engine/files/source.h"

namespace tarn::files {
namespace {

using duck::Constant;
using duck::Named;

constexpr dd::column_t kRowNumber = dd::MultiFileReader::COLUMN_IDENTIFIER_FILENAME + 100;
constexpr dd::column_t kFirstImplicit = kRowNumber + 1;

struct Listing final : dd::TableFunctionInfo {
  std::vector<File> files;
  std::vector<FileColumn> implicit;
};

// Adds Tarn's implicit columns and calendar rebasing to DuckDB's reader of many files.
class NativeScanReader final : public duck::VariantReader {
 public:
  dd::unique_ptr<dd::MultiFileReader> Copy() const override {
    auto copy = dd::make_uniq<NativeScanReader>();
    CopyPathsTo(*copy);
    copy->listing = listing;
    return copy;
  }

  dd::MultiFileReaderVirtualColumnBinding GetVirtualColumnExpression(
      ClientContext& context, dd::MultiFileReaderData& file,
      const dd::vector<Definition>& file_columns, idx_t column_id, const LogicalType& type,
      dd::MultiFileLocalIndex next_index) override {
    if (column_id == kRowNumber) {
      return {duck::Plus(dd::make_uniq<dd::BoundReferenceExpression>(type, next_index.GetIndex()),
                         dd::make_uniq<dd::BoundConstantExpression>(Value::BIGINT(1))),
              {COLUMN_IDENTIFIER_FILE_ROW_NUMBER}};
    }
    if (!listing || column_id - kFirstImplicit >= listing->implicit.size())
      return VariantReader::GetVirtualColumnExpression(context, file, file_columns, column_id, type,
                                                       next_index);
    const std::string path = file.reader->GetFileName().substr(strlen(duck::kStorePrefix));
    const File& listed = *std::ranges::lower_bound(listing->files, path, {}, &File::path);
    return dd::MultiFileReaderVirtualColumnBinding(
        listing->implicit[column_id - kFirstImplicit].value(listed));
  }

  dd::ReaderInitializeType InitializeReader(dd::MultiFileReaderData& file,
                                            const dd::MultiFileBindData& data,
                                            const dd::vector<Definition>& columns,
                                            const dd::vector<dd::ColumnIndex>& column_ids,
                                            dd::optional_ptr<dd::TableFilterSet> filters,
                                            ClientContext& context,
                                            dd::MultiFileGlobalState& state) override {
    const dd::ReaderInitializeType result =
        VariantReader::InitializeReader(file, data, columns, column_ids, filters, context, state);
    if (result == dd::ReaderInitializeType::SKIP_READING_FILE) return result;
    duck::RebaseWhileReading(context, *file.reader);
    duck::WatchFilters(*file.reader);
    return result;
  }

  duck::FileReaderPtr CreateReader(ClientContext& context, dd::GlobalTableFunctionState& state,
                                   dd::BaseUnionData& file,
                                   const dd::MultiFileBindData& data) override {
    return duck::OpenAndDetectCalendar(
        [&] { return MultiFileReader::CreateReader(context, state, file, data); });
  }

  duck::FileReaderPtr CreateReader(ClientContext& context, dd::GlobalTableFunctionState& state,
                                   const dd::OpenFileInfo& file, idx_t index,
                                   const dd::MultiFileBindData& data) override {
    return duck::OpenAndDetectCalendar(
        [&] { return MultiFileReader::CreateReader(context, state, file, index, data); });
  }

  // DuckDB calls this overload to learn each file's types.
  duck::FileReaderPtr CreateReader(ClientContext& context, const dd::OpenFileInfo& file,
                                   dd::BaseFileReaderOptions& options,
                                   const dd::MultiFileOptions& file_options,
                                   dd::MultiFileReaderInterface& interface) override {
    dd::OpenFileInfo info(file.path);
    info.extended_info = dd::make_shared_ptr<dd::ExtendedOpenFileInfo>();
    duck::ExpectVariants(info);
    auto reader = duck::OpenAndDetectCalendar([&] {
      return MultiFileReader::CreateReader(context, info, options, file_options, interface);
    });
    Types& types = reader->Cast<dd::TableFunctionFileReader>().types;
    for (size_t i = 0; i < types.size(); ++i) {
      Definition column = reader->columns[i];
      ExposeVariants(column);
      types[i] = column.type;
    }
    return reader;
  }

  dd::shared_ptr<Listing> listing;
};

// DuckDB's original callbacks, which this file wraps. They are the same for every database.
std::atomic<dd::table_function_t> scan_files;
std::atomic<dd::table_function_bind_t> bind_files;
std::atomic<dd::table_function_get_virtual_columns_t> builtin_virtual_columns;
std::atomic<dd::table_statistics_extended_t> file_statistics;
std::atomic<dd::table_function_supports_pushdown_extract_t> supports_extract;
std::atomic<dd::table_function_pushdown_complex_filter_t> narrow_files;

void Scan(ClientContext& context, dd::TableFunctionInput& input, DataChunk& output) {
  try {
    scan_files.load()(context, input, output);
  } catch (const dd::ConversionException&) {
    throw;  // The reader also runs the query's casts of struct fields, so the file may be sound.
  } catch (const std::exception& exception) {
    duck::FailScanning(input, exception);
  }
}

// Whether the column is read as the files store it. For a variant, a file's statistics and layout
// describe the stored Parquet group, and so cannot be used.
bool IsAsStored(const dd::FunctionData& data, idx_t column) {
  const Types& types = data.Cast<dd::MultiFileBindData>().types;
  return column >= types.size() ? column < kRowNumber : !duck::HasVariant(types[column]);
}

NativeScanReader& ReaderOf(dd::FunctionData& data) {
  return data.Cast<dd::MultiFileBindData>().multi_file_reader->Cast<NativeScanReader>();
}

// Whether `unified`, the type that DuckDB chose for several files, would change values of a file
// whose type is `file_type`.
bool IsLossy(const LogicalType& file_type, const LogicalType& unified) {
  if (file_type == unified || file_type.id() == LogicalTypeId::SQLNULL) return false;
  if (file_type.id() == LogicalTypeId::STRUCT && unified.id() == file_type.id()) {
    return std::ranges::any_of(dd::StructType::GetChildTypes(file_type), [&](const auto& field) {
      const auto& all = dd::StructType::GetChildTypes(unified);
      const auto same =
          std::ranges::find(all, field.first, &std::pair<Identifier, LogicalType>::first);
      return same != all.end() && IsLossy(field.second, same->second);
    });
  }
  if (file_type.InternalType() == dd::PhysicalType::LIST && unified.id() == file_type.id())
    return IsLossy(dd::ListType::GetChildType(file_type), dd::ListType::GetChildType(unified));
  if (!unified.IsNumeric()) return false;
  if (file_type.id() == LogicalTypeId::DECIMAL)
    return unified.id() != file_type.id() ||
           dd::DecimalType::GetScale(unified) < dd::DecimalType::GetScale(file_type);
  return file_type.id() == LogicalTypeId::BOOLEAN ||
         (file_type.IsIntegral() && unified.IsFloating() &&
          dd::GetTypeIdSize(file_type.InternalType()) >= dd::GetTypeIdSize(unified.InternalType()));
}

void CheckUnion(const dd::MultiFileBindData& data) {
  for (const auto& file : data.union_readers) {
    for (size_t i = 0; file && i < file->names.size(); ++i) {
      const size_t column =
          std::ranges::find(data.names, Identifier(file->names[i])) - data.names.begin();
      if (column == data.names.size() || !IsLossy(file->types[i], data.types[column])) continue;
      Fail(sqlstate::kTypeMismatch,
           "Column '{}' is {} in '{}', and the other files would make it {}. Give its type in the "
           "'schema'.",
           data.names[column].GetIdentifierName(), file->types[i].ToString(),
           file->GetFileName().substr(strlen(duck::kStorePrefix)), data.types[column].ToString());
    }
  }
}

dd::unique_ptr<dd::FunctionData> Bind(ClientContext& context, dd::TableFunctionBindInput& input,
                                      Types& types, dd::vector<Identifier>& names) {
  auto data = bind_files.load()(context, input, types, names);
  if (!input.ref.bind_info) return data;
  CheckUnion(data->Cast<dd::MultiFileBindData>());
  ReaderOf(*data).listing = duck::InfoOf<Listing>(input);
  return data;
}

dd::virtual_column_map_t VirtualColumns(ClientContext& context,
                                        dd::optional_ptr<dd::FunctionData> data) {
  dd::virtual_column_map_t columns = builtin_virtual_columns.load()(context, data);
  const auto& listing = ReaderOf(*data).listing;
  if (!listing) return columns;
  columns.erase(dd::MultiFileReader::COLUMN_IDENTIFIER_FILENAME);
  columns.emplace(kRowNumber, dd::TableColumn(Identifier(kOriginNumber), LogicalType::BIGINT));
  for (size_t i = 0; i < listing->implicit.size(); ++i)
    columns.emplace(kFirstImplicit + i, dd::TableColumn(Identifier(listing->implicit[i].name),
                                                        listing->implicit[i].type));
  return data->Cast<dd::MultiFileBindData>().virtual_columns = columns;
}

}  // namespace

TableRefPtr ParquetRef(std::vector<File> files, const std::string& alias) {
  dd::vector<Value> paths;
  for (const File& file : files) paths.emplace_back(duck::kStorePrefix + file.path);
  auto listing = dd::make_shared_ptr<Listing>();
  listing->implicit = ImplicitColumns(files);
  std::ranges::move(OriginColumns("row"), std::back_inserter(listing->implicit));
  listing->files = std::move(files);
  auto scan = dd::make_uniq<dd::TableFunctionRef>();
  scan->function =
      duck::Call(duck::kParquetScan,
                 duck::ListOf(Constant(Value::LIST(LogicalType::VARCHAR, std::move(paths))),
                              Named(Constant(Value(true)), "union_by_name"),
                              Named(Constant(Value(true)), "can_have_nan")));
  scan->bind_info = std::move(listing);
  scan->alias = Identifier(alias);
  return scan;
}

void RegisterParquetScan(dd::ExtensionLoader& loader) {
  dd::TableFunctionSet overloads(duck::kParquetScan);
  for (const auto& original : loader.GetTableFunction("read_parquet").functions.functions) {
    dd::TableFunction scan = *original;
    scan.SetName(duck::kParquetScan);
    scan_files = std::exchange(scan.function, Scan);
    bind_files = std::exchange(scan.bind, Bind);
    builtin_virtual_columns = std::exchange(scan.get_virtual_columns, VirtualColumns);
    duck::ForbidSerializing(scan);
    file_statistics = scan.statistics_extended;
    supports_extract = scan.supports_pushdown_extract;
    narrow_files = scan.pushdown_complex_filter;
    scan.get_multi_file_reader =
        [](const dd::BoundTableFunction&) -> dd::unique_ptr<dd::MultiFileReader> {
      return dd::make_uniq<NativeScanReader>();
    };
    scan.statistics_extended = [](ClientContext& context,
                                  dd::TableFunctionGetStatisticsInput& input) {
      return IsAsStored(*input.bind_data, input.column_index.GetPrimaryIndex())
                 ? file_statistics.load()(context, input)
                 : nullptr;
    };
    scan.supports_pushdown_extract = [](const dd::FunctionData& data,
                                        const dd::LogicalIndex& column) {
      return IsAsStored(data, column.index) && supports_extract.load()(data, column);
    };
    scan.pushdown_complex_filter = [](ClientContext& context, dd::LogicalGet& get,
                                      dd::FunctionData* data, dd::vector<BoundExpr>& conditions) {
      duck::VariantReader::Of(get)->Narrow(get, conditions);
      narrow_files.load()(context, get, data, conditions);
    };
    overloads.AddFunction(std::move(scan));
  }
  loader.RegisterFunction(std::move(overloads));
}

}  // namespace tarn::files
