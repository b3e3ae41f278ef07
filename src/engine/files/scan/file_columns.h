#pragma once

#include "engine/files/listing.h"
#include "engine/files/scan/column.h"

// Columns whose values follow from a file's path, and so are the same in all of its rows.
namespace tarn::files {

// A column that is computed from a file's path or metadata, without opening the file.
struct FileColumn {
  std::string name;
  LogicalType type;
  std::function<Value(const File&)> value;
};

// The hidden columns of every file source: filename, filepath, fqn, suffix, lmt, dir0 and so on.
std::vector<FileColumn> ImplicitColumns(std::span<const File> files);
// The origin columns of source.h. `record_noun` is "line", "row" or "offset".
std::vector<FileColumn> OriginColumns(const char* record_noun);

// The distinct keys of the files' key=value folders, sorted.
std::vector<std::string> PartitionKeys(std::span<const File> files);

// The column for one key of key=value folders. If `declared` is null or has no type, the type is
// inferred from the folders' values.
FileColumn PartitionColumn(std::span<const File> files, const std::string& key,
                           const ScanColumn* declared);

// Removes the files that cannot meet `conditions`. `column_of` returns null for a column of the
// scan that is not a FileColumn.
void PruneFiles(ClientContext& context, const dd::vector<BoundExpr>& conditions,
                const std::function<const FileColumn*(const dd::ColumnBinding&)>& column_of,
                std::vector<File>& files);

}  // namespace tarn::files
