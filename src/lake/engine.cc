#include "lake/engine.h"

#include "base/error.h"
#include "bridge/chunks.h"
#include "bridge/environment.h"
#include "bridge/errors.h"
#include "bridge/file_system.h"
#include "bridge/parquet_writer.h"
#include "bridge/query.h"
#include "bridge/records.h"
#include "bridge/sink.h"
#include "bridge/types.h"
#include "lake/scan.h"

namespace tarn::lake {
namespace {

using table::Field;

class DuckDbEngine final : public table::Engine {
 public:
  DuckDbEngine(dd::DatabaseInstance& db, std::shared_ptr<storage::ObjectStore> store)
      : db_(db), store_(std::move(store)) {}

  void ReadPositions(
      const table::DataFile& file, const Field& path, const Field& position,
      const std::function<void(std::string_view, std::span<const uint64_t>)>& visit) override {
    const std::vector<table::NameMapping> names = {{{path.name}, path.id},
                                                   {{position.name}, position.id}};
    Scan(file, {path, position}, names, [&](DataChunk& rows) {
      const auto* paths = FlatVector::GetData<string_t>(rows.data[0]);
      const auto* positions = FlatVector::GetDataUnsafe<uint64_t>(rows.data[1]);
      for (const Vector& column : rows.data) {
        if (FlatVector::Validity(column).CheckAllValid(rows.size())) continue;
        Fail(sqlstate::kCorrupt, "'{}' has a delete without a path or a position", file.path);
      }
      for (idx_t first = 0, end = 0; first < rows.size(); first = end) {
        while (end < rows.size() && paths[end] == paths[first]) ++end;
        visit(View(paths[first]), {positions + first, end - first});
      }
    });
  }

  table::DataFile WritePositions(const std::string& folder, const Field& path,
                                 const Field& position, const std::string& data_path,
                                 const table::Positions& positions,
                                 table::PendingFiles& pending) override {
    const dd::Connection connection(db_);
    bridge::ParquetWriter writer(*connection.context, {path, position},
                                 {.folder = folder, .file_bytes = INT64_MAX}, pending);
    bridge::ParquetWriter::Stream stream(writer);
    std::vector<uint64_t> batch;
    const auto append = [&] {
      DataChunk rows;
      rows.data.emplace_back(Value(data_path), dd::count_t(batch.size()));
      rows.data.emplace_back(LogicalType::BIGINT, dd::data_ptr_cast(batch.data()), batch.size());
      rows.CheckCardinality(batch.size());
      stream.Append(rows);
      batch.clear();
    };
    positions.ForEach([&](uint64_t deleted) {
      if (batch.size() == STANDARD_VECTOR_SIZE) append();
      batch.push_back(deleted);
    });
    append();
    stream.Flush();
    return writer.Finish().at(0);
  }

  void ReadKeys(const table::DataFile& file, const std::vector<Field>& columns,
                const std::vector<table::NameMapping>& name_mapping,
                const std::function<void(std::string_view)>& visit) override {
    std::vector<std::vector<size_t>> paths;
    table::ForEachField(columns, [&](const Field& field) {
      if (!field.type.is_nested()) paths.push_back(table::PathTo(columns, field.id));
    });
    Scan(file, columns, name_mapping, [&](DataChunk& rows) {
      std::vector<const Vector*> leaves;
      for (const auto& path : paths) leaves.push_back(&bridge::VectorAt(rows, path));
      const Vector keys = bridge::EqualityKeys(leaves);
      for (const string_t& key : std::span(FlatVector::GetData<string_t>(keys), rows.size())) {
        visit(View(key));
      }
    });
  }

  int64_t CountRows(const std::string& path) override {
    int64_t count = 0;
    Query(path, bridge::Call("count_star", {}),
          [&](DataChunk& rows) { count = rows.GetValue(0, 0).GetValue<int64_t>(); });
    return count;
  }

  void ReadRecords(const std::string& path, const std::function<void(Json&)>& visit) override {
    Query(path, bridge::Column(kAlias), [&](DataChunk& rows) {
      rows.Flatten();
      for (idx_t row = 0; row < rows.size(); ++row) {
        Json record = bridge::RecordAt(rows.data[0], row);
        visit(record);
      }
    });
  }

  table::DataFile WriteRecords(const std::string& folder, const std::vector<Field>& columns,
                               size_t count, const std::function<Json(size_t)>& row_at,
                               table::PendingFiles& pending) override {
    const dd::Connection connection(db_);
    bridge::ParquetWriter writer(*connection.context, columns,
                                 {.folder = folder, .file_bytes = INT64_MAX}, pending);
    bridge::ParquetWriter::Stream stream(writer);
    DataChunk rows;
    rows.Initialize(*connection.context, bridge::ToDuck(columns));
    for (size_t next = 0; next < count; rows.Reset()) {
      idx_t row = 0;
      for (; row < STANDARD_VECTOR_SIZE && next < count; ++row) {
        const Json record = row_at(next++);
        for (size_t i = 0; i < columns.size(); ++i)
          bridge::StoreRecord(FindMember(record, columns[i].name), rows.data[i], row);
      }
      rows.SetChildCardinality(row);
      stream.Append(rows);
    }
    stream.Flush();
    return writer.Finish().at(0);
  }

 private:
  static constexpr const char* kAlias = "__tarn_file";

  // Selects one value from a file that is read with its own schema.
  void Query(const std::string& path, ParsedExpr value,
             const std::function<void(DataChunk&)>& consume) {
    auto file = dd::make_uniq<dd::TableFunctionRef>();
    file->function = bridge::Call(
        "parquet_scan",
        bridge::ListOf(bridge::Constant(Value(bridge::kStorePrefix + path)),
                       bridge::Named(bridge::Constant(Value(false)), "hive_partitioning")));
    file->alias = kAlias;
    const dd::Connection connection(db_);
    std::mutex mutex;
    try {
      bridge::Drain(*connection.context,
                    bridge::Select(bridge::ListOf(std::move(value)), std::move(file)),
                    [&](DataChunk& rows) {
                      const std::scoped_lock lock(mutex);
                      consume(rows);
                    });
    } catch (const std::exception& exception) {
      bridge::FailReading(path, exception, false);
    }
  }

  // Gives flat chunks of every row, deleted or not.
  void Scan(const table::DataFile& file, std::vector<Field> columns,
            const std::vector<table::NameMapping>& name_mapping,
            const std::function<void(DataChunk&)>& consume) {
    auto spec = dd::make_shared_ptr<ScanSpec>();
    spec->name = "its table";
    spec->columns = std::move(columns);
    spec->matching.name_mapping = name_mapping;
    spec->files = {{{std::make_shared<table::LiveFile>(file)}}};
    const dd::Connection connection(db_);
    bridge::Install<bridge::Environment>(*connection.context, table::Io{store_});
    ScanHere(*connection.context, std::move(spec), [&](DataChunk& rows) {
      rows.Flatten();
      consume(rows);
    });
  }

  dd::DatabaseInstance& db_;
  std::shared_ptr<storage::ObjectStore> store_;
};

}  // namespace

std::shared_ptr<table::Engine> MakeEngine(dd::DatabaseInstance& db,
                                          std::shared_ptr<storage::ObjectStore> store) {
  return std::make_shared<DuckDbEngine>(db, std::move(store));
}

}  // namespace tarn::lake
