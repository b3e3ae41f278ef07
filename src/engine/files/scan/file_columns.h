#pragma once

#include "engine/files/listing.h"
#include "engine/files/scan/column.h"

// Columns whose values follow from a file's path, and so are the same in all of its rows.
namespace tarn::files {

struct FileColumn {
  std::string name;
  LogicalType type;
  std::function<Value(const File&)> value;
};

// filename, filepath, fqn, suffix, lmt, dir0 and so on, and the origin.
std::vector<FileColumn> ImplicitColumns(std::span<const File> files, const char* place_name);

// The keys of key=value folders, in order.
std::vector<std::string> PartitionKeys(std::span<const File> files);

// `declared` is null if the values are to decide the type.
FileColumn PartitionColumn(std::span<const File> files, const std::string& key,
                           const Column* declared);

// Removes the files that cannot meet `conditions`. `column_of` gives null for a column of the scan
// that is none of these.
void PruneFiles(ClientContext& context, const dd::vector<BoundExpr>& conditions,
                const std::function<const FileColumn*(const dd::ColumnBinding&)>& column_of,
                std::vector<File>& files);

}  // namespace tarn::files
