#include "engine/scan/table_reader.h"

#include <numeric>

#include "base/error.h"
#include "base/hash.h"
#include "engine/changes/file_parts.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "engine/duck/io/avro_reader.h"
#include "engine/duck/io/rebase.h"
#include "engine/duck/io/scan_errors.h"
#include "engine/duck/query/plans.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/scan/column_matching.h"
#include "engine/scan/file_list.h"
#include "engine/scan/nested_defaults.h"

namespace tarn::engine {
namespace {

using duck::Plus;
using Definition = dd::MultiFileColumnDefinition;
using Binding = dd::MultiFileReaderVirtualColumnBinding;

enum VirtualColumn : dd::column_t {
  kPosition = dd::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER,
  kFile = kPosition + 100,
  kTag,
  kRowId,
  kLastUpdated,
  kInternalPosition,
  kInternalRowId,
  kPlace,
  kFirstHidden,
};

const ScanFile& FileOf(const dd::MultiFileReaderData& file) {
  return FileList::FileOf(file.file_to_be_opened);
}

// Keeps either the rows at `positions` or all the others.
class PositionFilter final : public dd::DeleteFilter {
 public:
  PositionFilter(std::shared_ptr<const table::Positions> positions, bool keep)
      : positions_(std::move(positions)), keep_(keep) {}

  idx_t Filter(dd::row_t first, idx_t count, SelectionVector& kept) override {
    std::array<dd::sel_t, STANDARD_VECTOR_SIZE + 1> offsets;
    const size_t found = positions_->Offsets(first, count, offsets.data());
    if (found == (keep_ ? count : 0)) return count;
    kept.Initialize(STANDARD_VECTOR_SIZE);
    if (keep_) {
      std::copy_n(offsets.data(), found, kept.data());
      return found;
    }
    offsets[found] = count;
    dd::sel_t* out = kept.data();
    for (dd::sel_t row = 0, i = 0; i <= found; row = offsets[i++] + 1) {
      std::iota(out, out + (offsets[i] - row), row);
      out += offsets[i] - row;
    }
    return count - found;
  }

 private:
  std::shared_ptr<const table::Positions> positions_;
  bool keep_;
};

// A field that a file lacks reads as the file's partition value, or else as its initial default.
Definition Define(const table::Field& field, const std::map<int, table::Literal>& partition) {
  Definition column(field.name, duck::ToDuck(field.type));
  column.identifier = Value::INTEGER(field.id);
  const auto value = partition.find(field.id);
  column.default_expression = duck::Constant(
      value == partition.end() ? duck::DefaultValue(field, &table::Field::initial_default)
                               : duck::ToValue(value->second, column.type));
  for (const table::Field& child : field.type.children) {
    column.children.push_back(Define(child, partition));
  }
  return column;
}

dd::vector<Definition> DefineAll(const std::vector<table::Field>& fields,
                                 const std::map<int, table::Literal>& partition = {}) {
  dd::vector<Definition> columns;
  for (const table::Field& field : fields) columns.push_back(Define(field, partition));
  return columns;
}

std::map<int, table::Literal> PartitionValues(const table::DataFile& file) {
  std::map<int, table::Literal> values;
  for (size_t i = 0; i < file.partition.size(); ++i) {
    const table::PartitionField& field = file.spec->fields[i];
    if (field.transform.kind == table::Transform::kIdentity)
      values[field.source_id] = file.partition[i];
  }
  return values;
}

// Whether a stored time must be cast to its field's type. Spark's INT96 timestamps read as having
// no time zone, so the cast would shift them by the session's zone.
bool MayShiftTimes(const dd::vector<Definition>& file_columns,
                   const std::vector<table::Field>& columns) {
  return std::ranges::any_of(file_columns, [&](const Definition& stored) {
    if (!stored.children.empty()) return MayShiftTimes(stored.children, columns);
    if (!stored.type.IsTemporal()) return false;
    const table::Field* field = table::FindById(columns, stored.GetIdentifierFieldId());
    return field != nullptr && duck::ToDuck(field->type) != stored.type;
  });
}

BoundExpr Reference(idx_t index) {
  return dd::make_uniq<dd::BoundReferenceExpression>(LogicalType::BIGINT, index);
}

BoundExpr Number(int64_t value) {
  return dd::make_uniq<dd::BoundConstantExpression>(Value::BIGINT(value));
}

std::optional<idx_t> FindStored(const dd::vector<Definition>& columns, const table::Field& field) {
  const std::optional<idx_t> found = FindColumn(columns, field.id);
  return found && columns[*found].type == LogicalType::BIGINT ? found : std::nullopt;
}

// A connection on which DuckDB caches Parquet footers. The cache is a session setting, and is safe
// only for files that never change, so the user's session cannot turn it on.
struct FooterCache : dd::ClientContextState {
  explicit FooterCache(ClientContext& context) : connection(*context.db) {
    connection.Query("SET SESSION parquet_metadata_cache = true")->ThrowIfError();
  }

  dd::Connection connection;
};

// The context in which to open `file`. A shredded variant has many leaf columns, so parsing the
// footer can take as long as reading one leaf. Such files' footers are cached.
ClientContext& ContextToOpen(ClientContext& context, const ScanSpec& spec,
                             const table::LiveFile& file) {
  constexpr int64_t kMinBytes = 1 << 20;
  const bool is_worth_caching =
      file.size_bytes >= kMinBytes &&
      std::ranges::any_of(spec.columns, &table::Type::has_variant, &table::Field::type);
  return is_worth_caching ? *duck::Install<FooterCache>(context, context).connection.context
                          : context;
}

}  // namespace

TableReader::TableReader(ScanSpecPtr spec)
    : spec_(std::move(spec)), hidden_(DefineAll(spec_->hidden)) {}

dd::virtual_column_map_t TableReader::VirtualColumns() const {
  dd::virtual_column_map_t columns;
  const auto add = [&](dd::column_t id, const std::string& name, const LogicalType& type) {
    columns.emplace(id, dd::TableColumn(Identifier(name), type));
  };
  add(dd::COLUMN_IDENTIFIER_EMPTY, "", LogicalType::BOOLEAN);  // lets count(*) read no column
  add(kFile, "_file", LogicalType::VARCHAR);
  add(kPosition, "_pos", LogicalType::BIGINT);
  if (spec_->tags) {
    add(kTag, kTagColumn, LogicalType::INTEGER);
    add(kInternalPosition, kPositionColumn, LogicalType::BIGINT);
    add(kInternalRowId, kRowIdColumn, LogicalType::BIGINT);
  } else if (spec_->has_tag) {
    add(kTag, "_tag", LogicalType::BIGINT);
  }
  if (spec_->has_places) add(kPlace, "__tarn_place", LogicalType::BIGINT);
  if (spec_->lineage) {
    add(kRowId, spec_->lineage->row_id.name, LogicalType::BIGINT);
    add(kLastUpdated, spec_->lineage->last_updated.name, LogicalType::BIGINT);
  }
  for (size_t i = 0; i < hidden_.size(); ++i) {
    add(kFirstHidden + i, spec_->hidden[i].name, hidden_[i].type);
  }
  return columns;
}

dd::column_t TableReader::RowIdColumn() { return kRowId; }
dd::column_t TableReader::PlaceColumn() { return kPlace; }
int64_t TableReader::FirstPlace(const table::DataFile& file) {
  return static_cast<int64_t>(Hash(file.path));
}

dd::unique_ptr<dd::MultiFileReader> TableReader::Copy() const {
  auto copy = dd::make_uniq<TableReader>(spec_);
  CopyPathsTo(*copy);
  return copy;
}

// Spark 4.0 wrote variants without their Parquet annotation, and Tarn reads no such annotation from
// Avro.
bool TableReader::IsUnmarkedVariant(const Definition& column) const {
  if (column.identifier.IsNull() || column.type.id() != LogicalTypeId::STRUCT) return false;
  const table::Field* field = table::FindById(spec_->columns, column.GetIdentifierFieldId());
  return field != nullptr && field->type.id == table::TypeId::kVariant;
}

dd::shared_ptr<dd::MultiFileList> TableReader::CreateFileList(ClientContext&,
                                                              dd::vector<dd::OpenFileInfo>,
                                                              const dd::FileGlobInput&) {
  return dd::make_shared_ptr<FileList>(spec_);
}

bool TableReader::Bind(dd::MultiFileOptions& options, dd::MultiFileList&, Types& types,
                       dd::vector<Identifier>& names, dd::MultiFileReaderBindData& data) {
  options.auto_detect_hive_partitioning = false;
  data.mapping = dd::MultiFileColumnMappingMode::BY_FIELD_ID;
  data.schema = DefineAll(spec_->columns);
  for (const Definition& column : data.schema) {
    names.push_back(column.name);
    types.push_back(column.type);
  }
  // Columns that differ only in case are one name to DuckDB.
  dd::QueryResult::DeduplicateColumns(names);
  return true;
}

dd::shared_ptr<dd::BaseFileReader> TableReader::CreateReader(ClientContext& context,
                                                             dd::GlobalTableFunctionState& state,
                                                             const dd::OpenFileInfo& file,
                                                             idx_t index,
                                                             const dd::MultiFileBindData& data) {
  const table::LiveFile& live = *FileList::FileOf(file).rows.file;
  try {
    if (live.format == table::kParquet) {
      ClientContext& opening = ContextToOpen(context, *spec_, live);
      return duck::OpenAndDetectCalendar(
          [&] { return MultiFileReader::CreateReader(opening, state, file, index, data); });
    }
    if (live.format != table::kAvro) {
      Fail(sqlstate::kUnsupported, "it is in {} format. Parquet and Avro files are supported.",
           live.format);
    }
    return dd::make_shared_ptr<duck::AvroReader>(
        context, file, duck::StoreOf(context).Open(live.path), live.row_count);
  } catch (const std::exception& exception) {
    duck::FailReading(live.path, exception);
  }
}

dd::ReaderInitializeType TableReader::InitializeReader(
    dd::MultiFileReaderData& file, const dd::MultiFileBindData& data,
    const dd::vector<Definition>& columns, const dd::vector<dd::ColumnIndex>& column_ids,
    dd::optional_ptr<dd::TableFilterSet> filters, ClientContext& context,
    dd::MultiFileGlobalState& state) {
  const auto& [live, only] = FileOf(file).rows;
  dd::BaseFileReader& reader = *file.reader;
  IdentifyColumns(*spec_, *live, reader.columns);
  ClientContext& casting = MayShiftTimes(reader.columns, spec_->columns)
                               ? duck::EnvironmentOf(context).InUtc(*context.db)
                               : context;
  if (only) {
    reader.deletion_filter = dd::make_uniq<PositionFilter>(only, true);
  } else if (live->deleted_count != 0) {
    reader.deletion_filter = dd::make_uniq<PositionFilter>(
        std::make_shared<table::Positions>(live->ReadDeletes()), false);
  }
  const std::map<int, table::Literal> partition = PartitionValues(*live);
  const dd::vector<Definition> own =
      partition.empty() ? dd::vector<Definition>() : DefineAll(spec_->columns, partition);
  auto* avro = dynamic_cast<duck::AvroReader*>(&reader);
  const dd::ReaderInitializeType result =
      VariantReader::InitializeReader(file, data, partition.empty() ? columns : own, column_ids,
                                      avro != nullptr ? nullptr : filters, casting, state);
  if (result == dd::ReaderInitializeType::SKIP_READING_FILE) return result;
  FillNestedDefaults(file, spec_->columns, column_ids);
  duck::RebaseWhileReading(context, reader);
  duck::WatchFilters(reader);
  if (avro != nullptr && filters) {
    for (const auto& entry : *filters) {
      BoundExpr condition = entry.Filter().ToExpression(*file.expressions[entry.GetIndex()]);
      duck::WatchFilter(*condition);
      avro->Require(std::move(condition));
    }
  }
  return result;
}

Binding TableReader::GetVirtualColumnExpression(ClientContext& context,
                                                dd::MultiFileReaderData& file,
                                                const dd::vector<Definition>& file_columns,
                                                idx_t column_id, const LogicalType& type,
                                                dd::MultiFileLocalIndex next_index) {
  const ScanFile& scanned = FileOf(file);
  const table::LiveFile& live = *scanned.rows.file;
  if (column_id == kFile) return Binding(Value(live.path));
  if (column_id == kTag && scanned.parts)
    return Binding(TagOfPart(scanned, Reference(next_index.GetIndex())), {kPosition});
  if (column_id == kTag) {
    return Binding(spec_->tags ? Value::INTEGER(spec_->tags->TagOf(scanned.rows.file))
                               : Value::BIGINT(scanned.tag));
  }
  if (column_id == kInternalPosition) return Binding(Reference(next_index.GetIndex()), {kPosition});
  if (column_id == kPlace) {
    return Binding(Plus(Number(FirstPlace(live)), Reference(next_index.GetIndex())), {kPosition});
  }
  if (column_id >= kFirstHidden && column_id - kFirstHidden < hidden_.size()) {
    return Binding(hidden_[column_id - kFirstHidden]);
  }
  if (column_id != kRowId && column_id != kInternalRowId && column_id != kLastUpdated) {
    return VariantReader::GetVirtualColumnExpression(context, file, file_columns, column_id, type,
                                                     next_index);
  }

  // A row's lineage is the value that the row stores or, if that is null, the value that the row
  // inherits from its file.
  const idx_t next = next_index.GetIndex();
  const table::Lineage& lineage = spec_->lineage.value();
  if (!live.first_row_id) {
    const auto stored =
        FindStored(file_columns, column_id == kLastUpdated ? lineage.last_updated : lineage.row_id);
    return stored && !live.is_committed ? Binding(Reference(next), {*stored})
                                        : Binding(Value(type));
  }
  if (column_id == kLastUpdated) {
    const auto stored = FindStored(file_columns, lineage.last_updated);
    if (!stored) return Binding(Value::BIGINT(live.version_number));
    return Binding(duck::BoundCoalesce(Reference(next), Number(live.version_number)), {*stored});
  }
  const auto stored = FindStored(file_columns, lineage.row_id);
  if (!stored) return Binding(Plus(Number(*live.first_row_id), Reference(next)), {kPosition});
  return Binding(
      duck::BoundCoalesce(Reference(next), Plus(Number(*live.first_row_id), Reference(next + 1))),
      {*stored, kPosition});
}

}  // namespace tarn::engine
