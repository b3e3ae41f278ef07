#include "lake/table_reader.h"

#include <numeric>

#include "base/error.h"
#include "bridge/file_system.h"
#include "bridge/query.h"
#include "bridge/types.h"
#include "lake/filters.h"

namespace tarn::lake {
namespace {

using Definition = dd::MultiFileColumnDefinition;
using Binding = dd::MultiFileReaderVirtualColumnBinding;

constexpr const char* kIndexOption = "tarn_index";

enum VirtualColumn : dd::column_t {
  kPosition = dd::MultiFileReader::COLUMN_IDENTIFIER_FILE_ROW_NUMBER,
  kFile = kPosition + 100,
  kTag,
  kRowId,
  kLastUpdated,
  kFirstHidden,
};

class FileList final : public dd::MultiFileList {
 public:
  FileList(ScanSpecPtr spec, std::vector<size_t> indexes)
      : spec_(std::move(spec)), indexes_(std::move(indexes)) {}

  idx_t GetTotalFileCount() const override { return indexes_.size(); }

  dd::FileExpandResult GetExpandResult() const override {
    return indexes_.empty() ? dd::FileExpandResult::NO_FILES : dd::FileExpandResult::MULTIPLE_FILES;
  }

  dd::unique_ptr<dd::MultiFileList> Copy() const override {
    return dd::make_uniq<FileList>(spec_, indexes_);
  }

  dd::unique_ptr<dd::NodeStatistics> GetCardinality(ClientContext&) const override {
    idx_t count = 0;
    for (const size_t index : indexes_) {
      const auto& [file, only] = spec_->files[index].rows;
      count += only ? only->size() : std::max<int64_t>(file->row_count - file->deleted_count, 0);
    }
    return dd::make_uniq<dd::NodeStatistics>(count);
  }

  // Called as the scan starts, with the query's own filters and those that joins have made.
  dd::unique_ptr<dd::MultiFileList> DynamicFilterPushdown(
      dd::MultiFileDynamicPushdownInfo& info) const override {
    const table::Predicate predicate =
        ToPredicate(info.filters, info.column_indexes, spec_->columns);
    std::vector<size_t> kept = indexes_;
    std::erase_if(kept, [&](size_t index) {
      return !table::MayMatch(predicate, *spec_->files[index].rows.file);
    });
    return dd::make_uniq<FileList>(spec_, std::move(kept));
  }

 protected:
  dd::OpenFileInfo GetFile(idx_t i) const override {
    if (i >= indexes_.size()) return {};
    dd::OpenFileInfo file(bridge::kStorePrefix + spec_->files[indexes_[i]].rows.file->path);
    file.extended_info = dd::make_shared_ptr<dd::ExtendedOpenFileInfo>();
    file.extended_info->options[kIndexOption] = Value::UBIGINT(indexes_[i]);
    return file;
  }

 private:
  ScanSpecPtr spec_;
  std::vector<size_t> indexes_;
};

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
  Definition column(field.name, bridge::ToDuck(field.type));
  column.identifier = Value::INTEGER(field.id);
  const auto value = partition.find(field.id);
  column.default_expression = bridge::Constant(
      value == partition.end() ? bridge::DefaultValue(field, &table::Field::initial_default)
                               : bridge::ToValue(value->second, column.type));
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

// Gives every column of a file an id: its own, its name's, or one that matches no field.
void Identify(Definition& column, const std::string& name,
              const std::vector<table::NameMapping>& mappings) {
  const auto mapping = std::ranges::find_if(
      mappings, [&](const auto& entry) { return std::ranges::count(entry.names, name) > 0; });
  const table::NameMapping none;
  const table::NameMapping& found = mapping == mappings.end() ? none : *mapping;
  if (column.identifier.IsNull()) column.identifier = Value::INTEGER(found.field_id.value_or(-1));

  if (column.type.id() == LogicalTypeId::MAP && column.children.size() == 1 &&
      column.children[0].children.size() == 2) {
    Identify(column.children[0].children[0], "key", found.children);
    Identify(column.children[0].children[1], "value", found.children);
    return;
  }
  for (Definition& child : column.children) {
    const bool is_element = column.type.id() == LogicalTypeId::LIST;
    Identify(child, is_element ? "element" : child.name.GetIdentifierName(), found.children);
  }
}

BoundExpr Reference(idx_t index) {
  return dd::make_uniq<dd::BoundReferenceExpression>(LogicalType::BIGINT, index);
}

BoundExpr Number(int64_t value) {
  return dd::make_uniq<dd::BoundConstantExpression>(Value::BIGINT(value));
}

BoundExpr Coalesce(BoundExpr first, BoundExpr second) {
  auto coalesce = dd::make_uniq<dd::BoundOperatorExpression>(dd::ExpressionType::OPERATOR_COALESCE,
                                                             LogicalType::BIGINT);
  coalesce->GetChildrenMutable().push_back(std::move(first));
  coalesce->GetChildrenMutable().push_back(std::move(second));
  return coalesce;
}

BoundExpr Plus(BoundExpr left, BoundExpr right) {
  const dd::ScalarFunction add("+", {LogicalType::BIGINT, LogicalType::BIGINT}, LogicalType::BIGINT,
                               [](DataChunk& input, dd::ExpressionState&, Vector& sum) {
                                 dd::BinaryExecutor::Execute<int64_t, int64_t, int64_t>(
                                     input.data[0], input.data[1], sum, [](int64_t a, int64_t b) {
                                       return static_cast<int64_t>(static_cast<uint64_t>(a) + b);
                                     });
                               });
  dd::vector<BoundExpr> arguments;
  arguments.push_back(std::move(left));
  arguments.push_back(std::move(right));
  return dd::make_uniq<dd::BoundFunctionExpression>(dd::BoundScalarFunction(add),
                                                    std::move(arguments), nullptr);
}

std::optional<idx_t> FindStored(const dd::vector<Definition>& columns, const table::Field& field) {
  for (idx_t i = 0; i < columns.size(); ++i) {
    if (columns[i].identifier.IsNull() || columns[i].GetIdentifierFieldId() != field.id) continue;
    if (columns[i].type == LogicalType::BIGINT) return i;
  }
  return std::nullopt;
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
  if (spec_->has_tag) add(kTag, "_tag", LogicalType::INTEGER);
  if (spec_->lineage) {
    add(kRowId, spec_->lineage->row_id.name, LogicalType::BIGINT);
    add(kLastUpdated, spec_->lineage->last_updated.name, LogicalType::BIGINT);
  }
  for (size_t i = 0; i < hidden_.size(); ++i) {
    add(kFirstHidden + i, spec_->hidden[i].name, hidden_[i].type);
  }
  return columns;
}

dd::unique_ptr<dd::MultiFileReader> TableReader::Copy() const {
  return dd::make_uniq<TableReader>(spec_);
}

dd::shared_ptr<dd::MultiFileList> TableReader::CreateFileList(ClientContext&,
                                                              dd::vector<dd::OpenFileInfo>,
                                                              const dd::FileGlobInput&) {
  std::vector<size_t> all(spec_->files.size());
  std::iota(all.begin(), all.end(), 0);
  return dd::make_shared_ptr<FileList>(spec_, std::move(all));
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

const ScanFile& TableReader::FileOf(const dd::MultiFileReaderData& file) const {
  return spec_->files[file.reader->file.extended_info->options.at(kIndexOption).GetValue<idx_t>()];
}

dd::ReaderInitializeType TableReader::InitializeReader(
    dd::MultiFileReaderData& file, const dd::MultiFileBindData& data,
    const dd::vector<Definition>& columns, const dd::vector<dd::ColumnIndex>& column_ids,
    dd::optional_ptr<dd::TableFilterSet> filters, ClientContext& context,
    dd::MultiFileGlobalState& state) {
  const auto& [live, only] = FileOf(file).rows;
  dd::BaseFileReader& reader = *file.reader;
  const auto lacks_id = [](const Definition& column) { return column.identifier.IsNull(); };
  if (spec_->name_mapping.empty() && std::ranges::all_of(reader.columns, lacks_id)) {
    Fail(sqlstate::kCorrupt, "'{}' has no field ids, and table {} has no name mapping", live->path,
         spec_->name);
  }
  for (Definition& column : reader.columns) {
    Identify(column, column.name.GetIdentifierName(), spec_->name_mapping);
  }

  if (only) {
    reader.deletion_filter = dd::make_uniq<PositionFilter>(only, true);
  } else if (live->deleted_count > 0) {
    reader.deletion_filter = dd::make_uniq<PositionFilter>(
        std::make_shared<table::Positions>(live->ReadDeletes()), false);
  }
  if (live->partition_values.empty()) {
    return MultiFileReader::InitializeReader(file, data, columns, column_ids, filters, context,
                                             state);
  }
  return MultiFileReader::InitializeReader(file, data,
                                           DefineAll(spec_->columns, live->partition_values),
                                           column_ids, filters, context, state);
}

Binding TableReader::GetVirtualColumnExpression(ClientContext& context,
                                                dd::MultiFileReaderData& file,
                                                const dd::vector<Definition>& file_columns,
                                                idx_t column_id, const LogicalType& type,
                                                dd::MultiFileLocalIndex next_index) {
  const ScanFile& scanned = FileOf(file);
  const table::LiveFile& live = *scanned.rows.file;
  if (column_id == kFile) return Binding(Value(live.path));
  if (column_id == kTag) return Binding(Value::INTEGER(scanned.tag));
  if (column_id >= kFirstHidden && column_id - kFirstHidden < hidden_.size()) {
    return Binding(hidden_[column_id - kFirstHidden]);
  }
  if (column_id != kRowId && column_id != kLastUpdated) {
    return MultiFileReader::GetVirtualColumnExpression(context, file, file_columns, column_id, type,
                                                       next_index);
  }

  // Lineage is what the row stores or, where that is null, what it inherits from its file.
  if (!live.first_row_id) return Binding(Value(type));
  const idx_t next = next_index.GetIndex();
  const table::Lineage& lineage = spec_->lineage.value();
  if (column_id == kLastUpdated) {
    const auto stored = FindStored(file_columns, lineage.last_updated);
    if (!stored) return Binding(Value::BIGINT(live.version_number));
    return Binding(Coalesce(Reference(next), Number(live.version_number)), {*stored});
  }
  const auto stored = FindStored(file_columns, lineage.row_id);
  if (!stored) return Binding(Plus(Number(*live.first_row_id), Reference(next)), {kPosition});
  return Binding(Coalesce(Reference(next), Plus(Number(*live.first_row_id), Reference(next + 1))),
                 {*stored, kPosition});
}

}  // namespace tarn::lake
