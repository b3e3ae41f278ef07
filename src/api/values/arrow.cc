#include "api/values/arrow.h"

#include <duckdb/common/arrow/arrow_appender.hpp>
#include <duckdb/common/arrow/arrow_converter.hpp>
#include <duckdb/function/table/arrow.hpp>
#include <duckdb/parser/tableref/column_data_ref.hpp>

#include "api/values/json_values.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::api {
namespace {

constexpr const char* kFunction = "tarn_imported";

Types Exported(Types types) {
  for (LogicalType& type : types) type = duck::ReplaceVariants(type, LogicalType::VARCHAR);
  return types;
}

// Takes ownership of an Arrow stream, and hands it to DuckDB's Arrow scan once.
class OneStream final : public dd::ArrowScanFactory {
 public:
  explicit OneStream(ArrowArrayStream& stream) {
    stream_->arrow_array_stream = stream;
    stream.release = nullptr;
  }

  void GetSchema(ArrowSchema& schema) override {
    dd::ArrowSchemaWrapper wrapper;
    stream_->GetSchema(wrapper);
    schema = wrapper.arrow_schema;
    wrapper.arrow_schema.release = nullptr;
  }

  dd::unique_ptr<dd::ArrowArrayStreamWrapper> ProduceStream(dd::ArrowStreamParameters&) override {
    return std::move(stream_);
  }

 private:
  dd::unique_ptr<dd::ArrowArrayStreamWrapper> stream_ =
      dd::make_uniq<dd::ArrowArrayStreamWrapper>();
};

// A copy of a stream's rows. A stream can be read only once, but a statement may scan its source
// twice, or run again.
struct Imported final : dd::TableFunctionInfo, duck::Sink {
  struct Appender final : Local {
    explicit Appender(dd::ColumnDataCollection& rows) : rows(rows) { rows.InitializeAppend(state); }
    void Consume(DataChunk& chunk, duck::Arrival) override { rows.Append(state, chunk); }

    dd::ColumnDataCollection& rows;
    dd::ColumnDataAppendState state;
  };

  explicit Imported(dd::BufferManager& buffers) : buffers(buffers) {}

  void Bind(const std::vector<std::string>& given, Types& types) override {
    names = dd::StringsToIdentifiers({given.begin(), given.end()});
    rows.emplace(buffers, types);
  }
  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Appender>(*rows); }
  Order order() const override { return Order::kStrict; }

  dd::BufferManager& buffers;
  dd::vector<Identifier> names;
  std::optional<dd::ColumnDataCollection> rows;
};

QueryNodePtr SelectAll(const char* function, dd::shared_ptr<dd::TableFunctionInfo> info) {
  return duck::Select(duck::ListOf(duck::Star()),
                      duck::FunctionRef(function, std::move(info), "arrow"));
}

}  // namespace

void ExportSchema(ClientContext& context, const std::vector<std::string>& names, const Types& types,
                  ArrowSchema& schema) {
  dd::ClientProperties properties = context.GetClientProperties();
  dd::ArrowConverter::ToArrowSchema(&schema, Exported(types), {names.begin(), names.end()},
                                    properties);
}

bool ExportBatch(ClientContext& context, const Types& types,
                 const std::function<DataChunk*()>& next, ArrowArray& batch) {
  constexpr idx_t kBatchRows = idx_t{1} << 17;
  constexpr idx_t kBatchBytes = idx_t{64} << 20;
  const Types exported = Exported(types);
  dd::ArrowAppender appender(exported, STANDARD_VECTOR_SIZE, context.GetClientProperties(),
                             dd::ArrowTypeExtensionData::GetExtensionTypes(context, exported));
  while (appender.RowCount() < kBatchRows && appender.ByteSize() < kBatchBytes) {
    DataChunk* chunk = next();
    if (chunk == nullptr) break;
    DataChunk printed;
    for (size_t i = 0; i < types.size(); ++i) {
      Vector& column = chunk->data[i];
      if (types[i] == exported[i]) {
        printed.data.push_back(Vector::Ref(column));
      } else {
        Vector printable = WithVariantsAsJson(context, column);
        printed.data.push_back(CastTo(context, printable, exported[i]));
      }
    }
    printed.CheckCardinality(chunk->size());
    appender.Append(printed, 0, chunk->size(), chunk->size());
  }
  if (appender.RowCount() == 0) return false;
  batch = appender.Finalize();
  return true;
}

QueryNodePtr ImportRows(ClientContext& context, ArrowArrayStream& stream) {
  auto imported = dd::make_shared_ptr<Imported>(dd::BufferManager::GetBufferManager(*context.db));
  duck::Drain(context, SelectAll("arrow_scan_dumb", dd::make_shared_ptr<OneStream>(stream)),
              *imported);
  return SelectAll(kFunction, std::move(imported));
}

void RegisterImportedRows(dd::ExtensionLoader& loader) {
  dd::TableFunction function(kFunction, {}, nullptr);
  function.bind_replace = [](ClientContext&, dd::TableFunctionBindInput& input) -> TableRefPtr {
    input.binder->SetAlwaysRequireRebind();  // A plan must not outlive the rows.
    const auto imported = duck::InfoOf<Imported>(input);
    return dd::make_uniq<dd::ColumnDataRef>(*imported->rows, imported->names);
  };
  loader.RegisterFunction(std::move(function));
}

}  // namespace tarn::api
