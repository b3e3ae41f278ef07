// The Parquet format, for sources that native_scan.h cannot serve, such as files with a provided
// schema. DuckDB decodes each file, a range of rows at a time.

#include "engine/duck/variant/reader.h"
#include "engine/duck/errors.h"
#include "engine/duck/io/direct_scan.h"
#include "engine/duck/io/file_system.h"
#include "engine/duck/types/types.h"
#include "engine/files/formats.h"
#include "engine/files/scan/typed_part.h"

namespace tarn::files {
namespace {

// A multiple of the usual size of a row group.
constexpr int64_t kPartRows = int64_t{8} * 122'880;

template <typename Body>
auto Reading(const std::string& path, const Body& body) {
  try {
    return body();
  } catch (const std::exception& exception) {
    duck::FailReading(path, exception);
  }
}

dd::TableFunction ScanFunction(ClientContext& context) {
  return duck::FindTableFunction(context, duck::kParquetScan);
}

// DuckDB's Parquet scan, bound to one file.
struct Bound {
  Bound(ClientContext& context, const dd::TableFunction& function, const std::string& path) {
    dd::BoundTableFunction scan(function);
    dd::named_argument_map_t options;
    options["hive_partitioning"] = Value::BOOLEAN(false);
    dd::vector<Identifier> bound;
    data = Reading(path, [&] {
      return duck::BindToPath(context, scan, duck::kStorePrefix + path, options, types, bound);
    });
    for (const Identifier& name : bound) names.push_back(name.GetIdentifierName());
    function.get_virtual_columns(context, data.get());
  }

  Types types;
  std::vector<std::string> names;
  dd::unique_ptr<dd::FunctionData> data;
};

struct Layout {
  dd::TableFunction scan;
  std::string path;
  std::vector<std::string> names;
  Types types;
};

class ParquetPart final : public TypedPart {
 public:
  ParquetPart(ClientContext& context, const Layout& layout, int64_t first, int64_t end)
      : TypedPart(context, layout.names, layout.types, first),
        layout_(layout),
        first_(first),
        end_(end) {}

 private:
  void Start(std::span<Vector* const> columns) {
    dd::vector<dd::column_t> ids = {dd::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER};
    Types types = {LogicalType::BIGINT};
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i] == nullptr) continue;
      ids.push_back(i);
      types.push_back(layout_.types[i]);
    }
    rows_.Initialize(context(), types);
    const auto number = [](int64_t value) {
      return dd::make_uniq<dd::BoundConstantExpression>(Value::BIGINT(value));
    };
    for (const auto& [comparison, bound] :
         {std::pair(dd::ExpressionType::COMPARE_GREATERTHANOREQUALTO, first_),
          std::pair(dd::ExpressionType::COMPARE_LESSTHAN, end_)}) {
      filters_.PushFilter(
          dd::ProjectionIndex(0),
          dd::make_uniq<dd::ExpressionFilter>(dd::BoundComparisonExpression::Create(
              comparison, dd::make_uniq<dd::BoundReferenceExpression>(LogicalType::BIGINT, 0),
              number(bound))));
    }
    data_ = Bound(context(), layout_.scan, layout_.path).data;
    scan_.emplace(context(), layout_.scan, *data_, std::move(ids), &filters_);
  }

  idx_t Decode(std::span<Vector* const> columns) override {
    Reading(layout_.path, [&] {
      if (!scan_) Start(columns);
      scan_->Next(rows_);
    });
    size_t next = 1;
    for (Vector* column : columns) {
      if (column != nullptr) column->Reference(rows_.data[next++]);
    }
    return rows_.size();
  }

  const Layout& layout_;
  int64_t first_;
  int64_t end_;
  dd::TableFilterSet filters_;
  dd::unique_ptr<dd::FunctionData> data_;
  std::optional<duck::DirectScan> scan_;
  DataChunk rows_;
};

class ParquetReader final : public Reader {
 public:
  ParquetReader(const Request& request, const dd::TableFunction& scan, const File& file)
      : request_(request), layout_{scan, file.path} {
    const Bound bound(request.context, scan, file.path);
    layout_.names = bound.names;
    layout_.types = bound.types;
    rows_ = static_cast<int64_t>(
        scan.cardinality(request.context, bound.data.get())->estimated_cardinality);
  }

  bool Describe(InferredType& columns) override {
    for (size_t i = 0; i < layout_.names.size(); ++i) {
      const std::string& name = layout_.names[i];
      InferredType& inferred = columns.Field(name);
      if (layout_.types[i].IsNested() || !table::FindField(request_.provided, name))
        inferred.See(duck::ToField(name, layout_.types[i]).type);
    }
    return false;
  }

  std::unique_ptr<Part> Next(const ErrorReporter&) override {
    if (next_ == INT64_MAX) return nullptr;
    const int64_t first =
        std::exchange(next_, rows_ - next_ > kPartRows ? next_ + kPartRows : INT64_MAX);
    return std::make_unique<ParquetPart>(request_.context, layout_, first, next_);
  }

 private:
  const Request& request_;
  Layout layout_;
  int64_t rows_;
  int64_t next_ = 0;
};

class Parquet final : public FileFormat {
 public:
  explicit Parquet(const Request& request)
      : request_(request), scan_(ScanFunction(request.context)) {}

  std::unique_ptr<Reader> Open(const File& file, const ErrorReporter&) const override {
    return std::make_unique<ParquetReader>(request_, scan_, file);
  }

 private:
  Request request_;
  dd::TableFunction scan_;
};

}  // namespace

std::vector<std::string> ParquetColumnNames(ClientContext& context, const std::string& path) {
  return Bound(context, ScanFunction(context), path).names;
}

FormatPtr MakeParquet(const Request& request) { return std::make_unique<Parquet>(request); }

}  // namespace tarn::files
