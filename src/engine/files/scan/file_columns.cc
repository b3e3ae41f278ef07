#include "engine/files/scan/file_columns.h"

#include <duckdb/planner/expression_iterator.hpp>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"
#include "engine/files/inference/inferred_type.h"
#include "engine/files/source.h"
#include "io/storage/path.h"

namespace tarn::files {
namespace {

// A path may hold any bytes, but a string value must be UTF-8.
Value TextValue(std::string_view text) { return Value(TextOrExcerpt(text)); }

std::string FullPath(const File& file) {
  if (!storage::RemoteScheme(file.path).empty()) return file.path;
  return std::filesystem::absolute(storage::WithoutFileScheme(file.path)).lexically_normal();
}

std::string_view KeyOf(std::string_view folder) {
  const size_t sign = folder.find('=');
  return sign == std::string_view::npos ? std::string_view() : folder.substr(0, sign);
}

std::optional<std::string> PartitionText(const File& file, const std::string& key) {
  for (const std::string& folder : file.folders) {
    if (!EqualsFolded(KeyOf(folder), key)) continue;
    const std::string text = folder.substr(key.size() + 1);
    if (text == "__HIVE_DEFAULT_PARTITION__" || text == "NULL" || text.empty()) break;
    return dd::StringUtil::URLDecode(text, false);
  }
  return std::nullopt;
}

// Replaces each FileColumn in `expr` with its value for `file`. Returns false if the expression
// uses any other column.
bool Substitute(BoundExpr& expr, const File& file,
                const std::function<const FileColumn*(const dd::ColumnBinding&)>& column_of) {
  if (expr->GetExpressionClass() == dd::ExpressionClass::BOUND_COLUMN_REF) {
    const FileColumn* column = column_of(expr->Cast<dd::BoundColumnRefExpression>().Binding());
    if (column != nullptr) expr = dd::make_uniq<dd::BoundConstantExpression>(column->value(file));
    return column != nullptr;
  }
  bool is_known = true;
  dd::ExpressionIterator::EnumerateChildren(
      *expr, [&](BoundExpr& child) { is_known &= Substitute(child, file, column_of); });
  return is_known;
}

}  // namespace

std::vector<FileColumn> ImplicitColumns(std::span<const File> files) {
  const LogicalType text = LogicalType::VARCHAR;
  std::vector<FileColumn> columns = {
      {"filename", text, [](const File& file) { return TextValue(storage::FileName(file.path)); }},
      {"filepath", text,
       [](const File& file) { return TextValue(storage::Parent(FullPath(file))); }},
      {"fqn", text, [](const File& file) { return TextValue(FullPath(file)); }},
      {"suffix", text,
       [](const File& file) {
         const std::string_view name = storage::FileName(file.path);
         return TextValue(name.substr(std::min(name.rfind('.'), name.size() - 1) + 1));
       }},
      {"lmt", LogicalType::TIMESTAMP_TZ, [](const File& file) {
         return Value::TIMESTAMPTZ(dd::timestamp_tz_t(file.modified_ms * 1000));
       }}};
  size_t depth = 1;
  for (const File& file : files) depth = std::max(depth, file.folders.size());
  for (size_t i = 0; i < depth; ++i) {
    columns.push_back({Format("dir{}", i), text, [i](const File& file) {
                         return i < file.folders.size() ? TextValue(file.folders[i])
                                                        : Value(LogicalType::VARCHAR);
                       }});
  }
  return columns;
}

std::vector<FileColumn> OriginColumns(const char* record_noun) {
  const LogicalType text = LogicalType::VARCHAR;
  return {{kOriginPath, text, [](const File& file) { return TextValue(file.path); }},
          {kOriginRecord, text, [](const File&) { return Value(LogicalType::VARCHAR); }},
          {kOriginFile, text, [record_noun](const File& file) {
             return TextValue(Format("'{}', {}", file.path, record_noun));
           }}};
}

std::vector<std::string> PartitionKeys(std::span<const File> files) {
  std::map<std::string, std::string> keys;
  for (const File& file : files) {
    for (const std::string& folder : file.folders)
      keys.emplace(Lower(KeyOf(folder)), KeyOf(folder));
  }
  keys.erase("");
  std::vector<std::string> names;
  for (const auto& [folded, name] : keys) names.push_back(name);
  return names;
}

FileColumn PartitionColumn(std::span<const File> files, const std::string& key,
                           const ScanColumn* declared) {
  ScanColumn column = declared != nullptr ? *declared : ScanColumn{{0, key}};
  if (column.field.type.id == table::TypeId::kUnknown) {
    InferredType inferred;
    for (const File& file : files) {
      const std::string text = PartitionText(file, key).value_or("");
      const int number = InferredType::OfNumberInText(text);
      InferredType& seen = inferred.Field(key);
      number != 0 ? seen.SeeNumber(number, text)
                  : seen.See(text.empty() ? 0 : InferredType::OfString(text));
    }
    column.field.type = inferred.Fields({}, /*all_is_text=*/true).front().type;
  }
  const LogicalType type = duck::ToDuck(column.field.type);
  return {column.field.name, type, [column, type](const File& file) {
            const auto text = PartitionText(file, column.field.name);
            if (!text && column.field.required && column.default_value.IsNull())
              Fail(sqlstate::kNotNull,
                   "Column '{}' is NOT NULL, but the path '{}' gives it no value",
                   column.field.name, file.path);
            if (!text) return column.default_value.IsNull() ? Value(type) : column.default_value;
            Vector value = duck::NewVector(type, 1);
            if (!StoreFormatted(value, 0, *text, column))
              FailOnFile(sqlstate::kBadCast, file.path, "In the path '{}', {}", file.path,
                         BadValue(column.field, *text).message());
            return value.GetValue(0);
          }};
}

void PruneFiles(ClientContext& context, const dd::vector<BoundExpr>& conditions,
                const std::function<const FileColumn*(const dd::ColumnBinding&)>& column_of,
                std::vector<File>& files) {
  for (const BoundExpr& condition : conditions) {
    bool applies = !condition->IsVolatile();
    std::erase_if(files, [&](const File& file) {
      if (!applies) return false;
      BoundExpr test = condition->Copy();
      applies = Substitute(test, file, column_of) && test->IsFoldable();
      Value holds;
      return applies && dd::ExpressionExecutor::TryEvaluateScalar(context, *test, holds) &&
             (holds.IsNull() || !holds.GetValue<bool>());
    });
  }
}

}  // namespace tarn::files
