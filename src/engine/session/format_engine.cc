#include "engine/session/format_engine.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/io/file_system.h"
#include "engine/duck/io/parquet_writer.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/types/records.h"
#include "engine/duck/types/types.h"
#include "engine/scan/deleted_keys.h"
#include "engine/scan/scan.h"

namespace tarn::engine {
namespace {

using table::Field;

// The rows of `records` that `choice` accepts. A row whose columns are all null is skipped.
std::vector<dd::sel_t> Chosen(const Vector& records, const table::RecordChoice& choice) {
  std::vector<duck::TextFinder> finders;
  finders.reserve(choice.field_paths.size());
  for (const auto& route : choice.field_paths) finders.emplace_back(records, route);
  std::vector<std::optional<std::string_view>> texts(finders.size());
  const table::RecordChoice::Test passes = choice.new_test ? choice.new_test() : nullptr;
  const auto& columns = dd::StructVector::GetEntries(records);
  std::vector<dd::sel_t> chosen;
  for (dd::sel_t row = 0; row < records.size(); ++row) {
    const auto is_null = [&](const Vector& column) { return FlatVector::IsNull(column, row); };
    if (std::ranges::all_of(columns, is_null)) continue;
    for (size_t i = 0; i < finders.size(); ++i) texts[i] = finders[i].At(row);
    if (!passes || passes(texts)) chosen.push_back(row);
  }
  return chosen;
}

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
        FailOnFile(sqlstate::kCorrupt, file.path, "'{}' has a delete without a path or a position",
                   file.path);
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
    duck::ParquetWriter writer(*connection.context, {path, position},
                               {.folder = folder, .file_bytes = INT64_MAX}, pending);
    duck::ParquetWriter::Stream stream(writer);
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

  std::unique_ptr<table::DeletedKeys> ReadDeletedKeys(
      std::span<const std::pair<table::DataFile, int64_t>> files, const std::vector<Field>& columns,
      const std::vector<table::NameMapping>& name_mapping) override {
    int64_t count = 0;
    for (const auto& [file, sequence] : files)
      count += std::clamp<int64_t>(file.row_count, 0, INT32_MAX);
    auto deleted = std::make_unique<Keys>(*this, count, columns, name_mapping);
    for (const auto& [file, sequence] : files) {
      ReadKeys(file, columns, name_mapping,
               [&](std::string_view key) { deleted->keys.Add(key, sequence); });
    }
    deleted->keys.Seal();
    return deleted;
  }

  int64_t CountRows(const std::string& path) override {
    int64_t count = 0;
    Query(path, "SELECT count(*)", "SELECT *",
          [&](DataChunk& rows) { count = rows.GetValue(0, 0).GetValue<int64_t>(); });
    return count;
  }

  int64_t ReadRecords(const std::string& path, const table::RecordChoice& choice,
                      const std::function<void(Json&)>& visit) override {
    std::string outer = Format("SELECT {}", kAlias);
    if (choice.max_rows) outer += Format(" LIMIT {}", *choice.max_rows);
    const std::string inner = Format("SELECT COLUMNS(lambda name: name NOT IN ('{}'))",
                                     Join(choice.skipped_columns, "', '"));
    std::mutex mutex;
    int64_t count = 0;
    Query(path, outer, inner, [&](DataChunk& rows) {
      rows.Flatten();
      std::vector<Json> records;
      for (const idx_t row : Chosen(rows.data[0], choice))
        records.push_back(duck::RecordAt(rows.data[0], row));
      const std::scoped_lock lock(mutex);
      count += static_cast<int64_t>(rows.size());
      for (Json& record : records) visit(record);
    });
    return count;
  }

  table::DataFile WriteRecords(const std::string& folder, const std::vector<Field>& columns,
                               size_t count, const std::function<Json(size_t)>& row_at,
                               const table::RecordCopy& copy,
                               table::PendingFiles& pending) override {
    const dd::Connection connection(db_);
    duck::ParquetWriter writer(*connection.context, columns,
                               {.folder = folder, .file_bytes = INT64_MAX}, pending);
    duck::ParquetWriter::Stream stream(writer);
    DataChunk rows;
    rows.Initialize(*connection.context, duck::ToDuck(columns));
    for (size_t next = 0; next < count; rows.Reset()) {
      idx_t row = 0;
      for (; row < STANDARD_VECTOR_SIZE && next < count; ++row) {
        const Json record = row_at(next++);
        for (size_t i = 0; i < columns.size(); ++i)
          duck::StoreRecord(FindMember(record, columns[i].name), rows.data[i], row);
      }
      rows.SetChildCardinality(row);
      stream.Append(rows);
      if (next % kRecordGroupRows == 0) stream.Flush();
    }
    stream.Flush();
    for (const std::string& path : copy.paths)
      Copy(*connection.context, path, copy, columns, stream);
    stream.Flush();
    return writer.Finish().at(0);
  }

 private:
  struct Keys final : table::DeletedKeys {
    Keys(DuckDbEngine& engine, int64_t count, std::vector<Field> columns,
         std::vector<table::NameMapping> name_mapping)
        : engine(engine),
          keys(engine.db_.GetBufferManager(), count),
          columns(std::move(columns)),
          name_mapping(std::move(name_mapping)) {}

    table::Positions RowsIn(const table::DataFile& file, int64_t sequence) const override {
      DeletedKeyTable::Search search(keys, sequence);
      engine.ReadKeys(file, columns, name_mapping, [&](std::string_view key) { search.Add(key); });
      return search.Finish();
    }

    DuckDbEngine& engine;
    DeletedKeyTable keys;
    std::vector<Field> columns;
    std::vector<table::NameMapping> name_mapping;
  };

  static constexpr const char* kAlias = "__tarn_file";

  // Small row groups let every thread share the reading of one file.
  static constexpr size_t kRecordGroupRows = size_t{4} * STANDARD_VECTOR_SIZE;

  void Copy(ClientContext& context, const std::string& path, const table::RecordCopy& copy,
            const std::vector<Field>& columns, duck::ParquetWriter::Stream& stream) {
    const std::string inner =
        Format("SELECT COLUMNS(lambda name: name IN ('{}', '__tarn_none'))", copy.column);
    std::mutex mutex;
    Query(path, Format("SELECT {}", kAlias), inner, [&](DataChunk& rows) {
      rows.Flatten();
      std::vector<dd::sel_t> chosen = Chosen(rows.data[0], copy.choice);
      if (chosen.empty()) return;
      Vector source(dd::StructVector::GetEntries(rows.data[0])[0],
                    SelectionVector(chosen.data(), chosen.size()), chosen.size());
      const std::scoped_lock lock(mutex);
      DataChunk copied;
      for (const Field& column : columns) {
        const LogicalType type = duck::ToDuck(column.type);
        if (column.name != copy.column) {
          copied.data.emplace_back(Value(type), dd::count_t(chosen.size()));
          continue;
        }
        dd::VectorOperations::Cast(context, source, copied.data.emplace_back(type, chosen.size()),
                                   chosen.size());
      }
      copied.CheckCardinality(chosen.size());
      stream.Append(copied);
    });
  }

  // Reads a Parquet file with its own schema, on all threads, through the query `inner` and then
  // the query `outer`. Each is a SELECT without its FROM.
  void Query(const std::string& path, const std::string& outer, const std::string& inner,
             const std::function<void(DataChunk&)>& consume) {
    auto file = dd::make_uniq<dd::TableFunctionRef>();
    file->function =
        duck::Call("parquet_scan",
                   duck::ListOf(duck::Constant(Value(duck::kStorePrefix + path)),
                                duck::Named(duck::Constant(Value(false)), "hive_partitioning")));
    const dd::Connection connection(db_);
    ClientContext& context = *connection.context;
    // The extra column keeps the query valid if `inner` skips all of the file's columns.
    QueryNodePtr query =
        duck::SelectFrom(context, "SELECT *, NULL::INT AS __tarn_none", std::move(file));
    for (const std::string& sql : {inner, outer})
      query = duck::SelectFrom(context, sql, duck::Subquery(std::move(query), kAlias));
    try {
      duck::Drain(context, std::move(query), consume);
    } catch (const std::exception& exception) {
      duck::FailReading(path, exception);
    }
  }

  void ReadKeys(const table::DataFile& file, const std::vector<Field>& columns,
                const std::vector<table::NameMapping>& name_mapping,
                const std::function<void(std::string_view)>& visit) {
    std::vector<std::vector<size_t>> paths;
    table::ForEachField(columns, [&](const Field& field) {
      if (!field.type.is_nested()) paths.push_back(table::PathTo(columns, field.id));
    });
    Scan(file, columns, name_mapping, [&](DataChunk& rows) {
      std::vector<const Vector*> leaves;
      for (const auto& path : paths) leaves.push_back(&duck::VectorAt(rows, path));
      const Vector keys = duck::EqualityKeys(leaves);
      for (const string_t& key : std::span(FlatVector::GetData<string_t>(keys), rows.size())) {
        visit(View(key));
      }
    });
  }

  // Gives `consume` every row of the file, deleted or not, in flat chunks.
  void Scan(const table::DataFile& file, std::vector<Field> columns,
            const std::vector<table::NameMapping>& name_mapping,
            const std::function<void(DataChunk&)>& consume) {
    auto spec = dd::make_shared_ptr<ScanSpec>();
    spec->name = "its table";
    spec->columns = std::move(columns);
    spec->matching.name_mapping = name_mapping;
    spec->files = {{{std::make_shared<table::LiveFile>(file)}}};
    const dd::Connection connection(db_);
    duck::Install<duck::Environment>(*connection.context, table::Io{store_}, nullptr);
    ScanOnThisThread(*connection.context, std::move(spec), [&](DataChunk& rows) {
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

}  // namespace tarn::engine
