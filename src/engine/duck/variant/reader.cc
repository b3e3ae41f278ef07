#include "engine/duck/variant/reader.h"

#include <duckdb/planner/expression_iterator.hpp>
#include "engine/duck/errors.h"
#include "engine/duck/io/file_system.h"
#include "engine/duck/query/apply.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/variant/check_shredding.h"
#include "engine/duck/variant/stored.h"
#include "engine/duck/variant/vectors.h"

namespace tarn::duck {
namespace {

using Definition = VariantReader::Definition;
using Reference = dd::BoundReferenceExpression;

constexpr dd::column_t kFirstPathColumn =
    dd::MultiFileReader::COLUMN_IDENTIFIER_FILENAME + (1 << 20);
constexpr const char* kUnshred = "unshred";
constexpr const char* kFollowPaths = "follow_paths";

dd::vector<BoundExpr> OneInput(const LogicalType& type, idx_t position) {
  dd::vector<BoundExpr> inputs;
  inputs.push_back(dd::make_uniq<Reference>(type, position));
  return inputs;
}

std::string PathOf(const dd::BaseFileReader& reader) {
  return reader.GetFileName().substr(strlen(kStorePrefix));
}

// Makes the references in `expr` to the column at `position` unshred that column's variants.
void UnshredIn(BoundExpr& expr, idx_t position, const LogicalType& stored,
               const std::string& path) {
  if (expr->GetExpressionClass() != dd::ExpressionClass::BOUND_REF) {
    return dd::ExpressionIterator::EnumerateChildren(
        *expr, [&](BoundExpr& child) { UnshredIn(child, position, stored, path); });
  }
  if (expr->Cast<Reference>().Index() != position) return;
  expr = Apply(kUnshred, OneInput(stored, position), expr->GetReturnType(),
               [path](DataChunk& input, Vector& result) {
                 InFile(path, [&] {
                   result.Reference(MapVariants(input.data[0], result.GetType(), Unshred));
                 });
               });
}

// Unshreds a column while it is read if a filter needs the column. Otherwise unshreds only the rows
// that pass the filters.
void UnshredColumn(dd::MultiFileReaderData& file, idx_t position, const LogicalType& stored,
                   const LogicalType& exposed) {
  dd::BaseFileReader& reader = *file.reader;
  const dd::ProjectionIndex index(position);
  if (!reader.filters || !reader.filters->HasFilter(index)) {
    for (BoundExpr& expr : file.expressions) UnshredIn(expr, position, stored, PathOf(reader));
    return;
  }
  const auto entry = reader.expression_map.try_emplace(
      index, dd::make_uniq<Reference>(exposed, 0),
      dd::vector<dd::ColumnIndex>{reader.column_indexes[position]});
  UnshredIn(entry.first->second.expression, 0, stored, PathOf(reader));
}

// The indexes of the file's column and nested fields on `route`. Empty if the file lacks any step.
std::vector<idx_t> Locate(std::span<const Value> route, const dd::vector<Definition>& columns) {
  const auto found = std::ranges::find_if(columns, [&](const Definition& column) {
    if (route[0].type().id() == LogicalTypeId::VARCHAR)
      return column.name == Identifier(route[0].ToString());
    return !column.identifier.IsNull() && column.identifier == route[0];
  });
  if (found == columns.end() || found->type.id() == LogicalTypeId::SQLNULL) return {};
  if (route.size() == 1 ? !IsVariant(found->type) : found->type.id() != LogicalTypeId::STRUCT) {
    Fail(sqlstate::kTypeMismatch, "A path leads into '{}', but one of the files has it as {}",
         found->name.GetIdentifierName(), found->type.ToString());
  }
  std::vector<idx_t> positions;
  if (route.size() > 1) {
    positions = Locate(route.subspan(1), found->children);
    if (positions.empty()) return {};
  }
  positions.insert(positions.begin(), found - columns.begin());
  return positions;
}

// Builds an index that makes the Parquet reader return the nested field at `route` directly,
// without building the enclosing structs. Within that field, only the part at `leaf_route` is read.
dd::ColumnIndex FieldIndex(idx_t position, const LogicalType& type, std::span<const idx_t> route,
                           std::span<const idx_t> leaf_route) {
  dd::ColumnIndex index(position);
  index.SetType(type);
  if (!route.empty()) {
    index.AddChildIndex(
        FieldIndex(route[0], TypeAt(type, route.first(1)), route.subspan(1), leaf_route));
    index.SetPushdownExtract();
  } else if (!leaf_route.empty()) {
    index.AddChildIndex(
        FieldIndex(leaf_route[0], TypeAt(type, leaf_route.first(1)), {}, leaf_route.subspan(1)));
  }
  return index;
}

// Evaluates `paths` for a reader that can return only whole columns.
void EvaluateOnColumn(const PathsInFile& paths, const Vector& column, Vector& result) {
  std::vector<const Vector*> inputs;
  for (const auto& [route, leaf_route] : paths.inputs()) {
    const Vector*& input = inputs.emplace_back(&column);
    for (const idx_t field : route) input = &FieldOf(*input, field);
  }
  paths.Evaluate(inputs, result);
}

// Replaces the placeholder from GetVirtualColumnExpression with an expression that evaluates
// `paths`. Returns the position of the column that the placeholder read.
idx_t FollowPaths(dd::BaseFileReader& reader, BoundExpr& output, idx_t column,
                  const PathsInFile& paths) {
  const bool is_filtered = output->GetExpressionClass() == dd::ExpressionClass::BOUND_REF;
  const dd::Expression& old_input =
      is_filtered ? *output : *output->Cast<dd::BoundFunctionExpression>().GetChildren()[0];
  const idx_t position = old_input.Cast<Reference>().Index();
  const LogicalType& stored = reader.columns[column].type;
  if (reader.GetReaderType() != "Parquet") {
    output = Apply(kFollowPaths, OneInput(stored, position), output->GetReturnType(),
                   [paths](DataChunk& input, Vector& result) {
                     EvaluateOnColumn(paths, input.data[0], result);
                   });
    return position;
  }

  dd::vector<dd::ColumnIndex> fields;
  dd::vector<BoundExpr> inputs;
  for (const auto& [route, leaf_route] : paths.inputs()) {
    fields.push_back(FieldIndex(column, stored, route, leaf_route));
    idx_t place = is_filtered ? inputs.size() : position;
    if (!is_filtered && !inputs.empty()) {
      place = reader.column_indexes.size();
      reader.column_ids.push_back(dd::MultiFileLocalColumnId(column));
      reader.column_indexes.push_back(fields.back());
    }
    inputs.push_back(dd::make_uniq<Reference>(TypeAt(stored, route), place));
  }
  reader.column_indexes[position] = fields[0];
  BoundExpr expr = Apply(
      kFollowPaths, std::move(inputs), output->GetReturnType(),
      [paths, file = PathOf(reader)](DataChunk& input, Vector& result) {
        InFile(file, [&] { paths.Evaluate(FirstColumns(input, input.ColumnCount()), result); });
      });
  if (is_filtered) {
    reader.expression_map.at(dd::ProjectionIndex(position)) = {std::move(expr), std::move(fields)};
  } else {
    output = std::move(expr);
  }
  return position;
}

// Checks each group within `node` that has the parts of a shredded variant, but no annotation.
void CheckUnannotated(const parquet::Node& node) {
  const auto has = [&](const char* name) {
    return std::ranges::count(node.children, name, &parquet::Node::name) > 0;
  };
  if (has("metadata") && has("typed_value")) {
    CheckShreddedSchema(node);
  } else {
    std::ranges::for_each(node.children, CheckUnannotated);
  }
}

// DuckDB's Parquet reader does not expose the footer, so the footer is read again.
parquet::Node ReadSchema(ClientContext& context, const dd::BaseFileReader& reader) {
  constexpr idx_t kTrailerBytes = 8;
  const auto file =
      dd::FileSystem::GetFileSystem(context).OpenFile(reader.file, dd::FileFlags::FILE_FLAGS_READ);
  const auto last = [&](idx_t count) {
    std::string bytes(std::min(count, file->GetFileSize()), '\0');
    file->Read(bytes.data(), bytes.size(), file->GetFileSize() - bytes.size());
    return bytes;
  };
  const std::string trailer = last(kTrailerBytes);
  return parquet::ReadSchema(last(ByteReader(trailer).Little<uint32_t>() + kTrailerBytes));
}

// Whether `expr` unshreds a variant or evaluates paths.
bool HasVariantConversion(const dd::Expression& expr) {
  if (expr.GetExpressionClass() == dd::ExpressionClass::BOUND_FUNCTION) {
    const Identifier& name = expr.Cast<dd::BoundFunctionExpression>().Function().GetName();
    if (name == kUnshred || name == kFollowPaths) return true;
  }
  bool converts = false;
  dd::ExpressionIterator::EnumerateChildren(
      expr, [&](const dd::Expression& child) { converts |= HasVariantConversion(child); });
  return converts;
}

}  // namespace

VariantReader* VariantReader::Of(const dd::LogicalGet& scan) {
  const Identifier& name = scan.function.GetName();
  if (name != kTableScan && name != kParquetScan) return nullptr;
  return &scan.bind_data->Cast<dd::MultiFileBindData>().multi_file_reader->Cast<VariantReader>();
}

VariantReader::PathSlot VariantReader::AddPath(dd::LogicalGet& scan, idx_t column,
                                               const std::vector<idx_t>& fields, ScannedPath path) {
  auto& data = scan.bind_data->Cast<dd::MultiFileBindData>();
  const bool by_id = data.reader_bind.mapping == dd::MultiFileColumnMappingMode::BY_FIELD_ID;
  const Definition* definition = &(by_id ? data.reader_bind.schema : data.columns)[column];
  std::vector<Value> route;
  for (size_t step = 0;; definition = &definition->children[fields[step++]]) {
    route.push_back(by_id ? definition->identifier : Value(definition->name.GetIdentifierName()));
    if (step == fields.size()) break;
  }

  auto entry = std::ranges::find_if(path_columns_,
                                    [&](const auto& known) { return known.second.route == route; });
  if (entry == path_columns_.end()) {
    entry = path_columns_.emplace(kFirstPathColumn + path_columns_.size(), PathColumn{route}).first;
    scan.AddColumnId(entry->first);
    ForbidSerializing(scan.function);
  }
  std::vector<ScannedPath>& paths = entry->second.paths;
  const size_t position =
      std::ranges::find_if(paths,
                           [&](const ScannedPath& known) {
                             return known.path == path.path && known.type == path.type;
                           }) -
      paths.begin();
  if (position == paths.size()) paths.push_back(std::move(path));

  const dd::TableColumn given(Identifier("paths of " + definition->name.GetIdentifierName()),
                              ScannedType(paths));
  scan.virtual_columns.insert_or_assign(entry->first, given);
  data.virtual_columns.insert_or_assign(entry->first, given);
  const auto& ids = scan.GetColumnIds();
  return {
      dd::ProjectionIndex(std::ranges::find(ids, entry->first, &dd::ColumnIndex::GetPrimaryIndex) -
                          ids.begin()),
      position};
}

void VariantReader::Narrow(const dd::LogicalGet& scan, const dd::vector<BoundExpr>& conditions) {
  const auto note = [&](const dd::Expression& left, dd::ExpressionType comparison,
                        const dd::Expression& right) {
    if (left.GetExpressionClass() != dd::ExpressionClass::BOUND_FUNCTION ||
        right.GetExpressionClass() != dd::ExpressionClass::BOUND_CONSTANT)
      return;
    const auto& call = left.Cast<dd::BoundFunctionExpression>();
    const auto* use = dynamic_cast<const ScannedPathUse*>(call.BindInfo().get());
    if (use == nullptr ||
        call.GetChildren()[0]->GetExpressionClass() != dd::ExpressionClass::BOUND_COLUMN_REF)
      return;
    const dd::ColumnBinding& column =
        call.GetChildren()[0]->Cast<dd::BoundColumnRefExpression>().Binding();
    if (column.table_index != scan.table_index) return;
    path_columns_.at(scan.GetColumnIds()[column.column_index].GetPrimaryIndex())
        .paths[use->position]
        .conditions.emplace_back(comparison, right.Cast<dd::BoundConstantExpression>().GetValue());
  };
  for (const BoundExpr& condition : conditions) {
    using Between = dd::BoundBetweenExpression;
    using Comparison = dd::BoundComparisonExpression;
    if (condition->GetExpressionClass() != dd::ExpressionClass::BOUND_FUNCTION) continue;
    const auto& call = condition->Cast<dd::BoundFunctionExpression>();
    const dd::ExpressionType type = call.GetExpressionType();
    if (type == dd::ExpressionType::COMPARE_BETWEEN) {
      note(Between::Input(call), Between::LowerComparisonType(call), Between::LowerBound(call));
      note(Between::Input(call), Between::UpperComparisonType(call), Between::UpperBound(call));
    } else if (Comparison::IsComparison(call)) {
      note(Comparison::Left(call), type, Comparison::Right(call));
      note(Comparison::Right(call), dd::FlipComparisonExpression(type), Comparison::Left(call));
    }
  }
}

void VariantReader::ExposeVariants(Definition& column) const {
  if (column.children.empty()) return;
  if (IsMarkedVariant(column.type) || IsUnmarkedVariant(column)) {
    column.type = VariantType();
    column.children.clear();
    return;
  }
  dd::child_list_t<LogicalType> parts;
  for (Definition& child : column.children) {
    ExposeVariants(child);
    parts.emplace_back(child.name, child.type);
  }
  if (std::ranges::none_of(parts, [](const auto& part) { return HasVariant(part.second); })) return;
  if (column.type.id() == LogicalTypeId::LIST) {
    column.type = LogicalType::LIST(parts[0].second);
  } else if (column.type.id() == LogicalTypeId::MAP) {
    const auto& entry = parts.size() == 1 ? dd::StructType::GetChildTypes(parts[0].second) : parts;
    column.type = LogicalType::MAP(entry[0].second, entry[1].second);
  } else {
    column.type = LogicalType::STRUCT(std::move(parts));
  }
}

bool VariantReader::HasUnmarkedShredding(const Definition& column) const {
  if (column.children.empty() || IsMarkedVariant(column.type)) return false;
  if (IsUnmarkedVariant(column))
    return std::ranges::count(column.children, Identifier("typed_value"), &Definition::name) > 0;
  return std::ranges::any_of(column.children,
                             [&](const Definition& child) { return HasUnmarkedShredding(child); });
}

// DuckDB maps the columns as if the file stored Tarn's VARIANT type. The conversions from the
// stored form are then inserted beneath DuckDB's expressions.
dd::ReaderInitializeType VariantReader::InitializeReader(
    dd::MultiFileReaderData& file, const dd::MultiFileBindData& data,
    const dd::vector<Definition>& columns, const dd::vector<dd::ColumnIndex>& column_ids,
    dd::optional_ptr<dd::TableFilterSet> filters, ClientContext& context,
    dd::MultiFileGlobalState& state) {
  dd::BaseFileReader& reader = *file.reader;
  for (size_t i = 0; i < reader.columns.size(); ++i) {
    if (!HasUnmarkedShredding(reader.columns[i]) || reader.GetReaderType() != "Parquet") continue;
    InFile(PathOf(reader), [&] { CheckUnannotated(ReadSchema(context, reader).children.at(i)); });
  }
  dd::vector<Definition> exposed = reader.columns;
  for (Definition& column : exposed) ExposeVariants(column);
  const auto swap = [&] { std::ranges::swap_ranges(exposed, reader.columns); };
  swap();
  const dd::ReaderInitializeType result =
      MultiFileReader::InitializeReader(file, data, columns, column_ids, filters, context, state);
  swap();
  if (result == dd::ReaderInitializeType::SKIP_READING_FILE) return result;

  const idx_t mapped = reader.column_indexes.size();
  std::set<idx_t> for_paths;
  for (size_t i = 0; i < column_ids.size(); ++i) {
    const auto entry = path_columns_.find(column_ids[i].GetPrimaryIndex());
    if (entry == path_columns_.end()) continue;
    const std::vector<idx_t> route = Locate(entry->second.route, exposed);
    if (route.empty()) continue;
    const Definition& column = reader.columns[route[0]];
    const auto stats = reader.GetStatistics(context, column.name);
    const PathsInFile paths(column.type, {route.begin() + 1, route.end()}, entry->second.paths,
                            stats.get());
    if (!paths.may_match()) return dd::ReaderInitializeType::SKIP_READING_FILE;
    for_paths.insert(FollowPaths(reader, file.expressions[i], route[0], paths));
  }
  for (idx_t position = 0; position < mapped; ++position) {
    const idx_t column = reader.column_indexes[position].GetPrimaryIndex();
    if (column >= exposed.size() || for_paths.contains(position) ||
        !HasVariant(exposed[column].type))
      continue;
    UnshredColumn(file, position, reader.columns[column].type, exposed[column].type);
  }
  return result;
}

dd::MultiFileReaderVirtualColumnBinding VariantReader::GetVirtualColumnExpression(
    ClientContext& context, dd::MultiFileReaderData& file,
    const dd::vector<Definition>& file_columns, idx_t column_id, const LogicalType& type,
    dd::MultiFileLocalIndex next_index) {
  const auto entry = path_columns_.find(column_id);
  if (entry == path_columns_.end()) {
    return MultiFileReader::GetVirtualColumnExpression(context, file, file_columns, column_id, type,
                                                       next_index);
  }
  const std::vector<idx_t> route = Locate(entry->second.route, file_columns);
  if (route.empty()) return dd::MultiFileReaderVirtualColumnBinding(Value(type));
  return {Apply(kFollowPaths, OneInput(file_columns[route[0]].type, next_index.GetIndex()), type,
                nullptr),
          {route[0]}};
}

// DuckDB's implementation would report any error in a variant conversion as a failed cast.
void VariantReader::FinalizeChunk(ClientContext& context, const dd::MultiFileBindData& data,
                                  dd::BaseFileReader& reader, const dd::MultiFileReaderData& file,
                                  DataChunk& input, DataChunk& output,
                                  dd::ExpressionExecutor& executor,
                                  dd::optional_ptr<dd::MultiFileReaderGlobalState> state) {
  if (std::ranges::none_of(file.expressions,
                           [](const BoundExpr& expr) { return HasVariantConversion(*expr); })) {
    return MultiFileReader::FinalizeChunk(context, data, reader, file, input, output, executor,
                                          state);
  }
  try {
    executor.SetChunk(input);
    for (idx_t i = 0; i < executor.expressions.size(); ++i)
      executor.ExecuteExpression(i, output.data[i]);
  } catch (const std::exception& exception) {
    FailReading(PathOf(reader), exception);
  }
}

}  // namespace tarn::duck
