#pragma once

#include "engine/files/reader.h"

// The registry of file formats.
namespace tarn::files {

// The factory of each format, for FormatEntry::make.
FormatPtr MakeCsv(const Request& request);
FormatPtr MakeTsv(const Request& request);
FormatPtr MakeLog(const Request& request);
FormatPtr MakeJson(const Request& request);
FormatPtr MakeDebezium(const Request& request);
FormatPtr MakeParquet(const Request& request);
FormatPtr MakeAvro(const Request& request);
FormatPtr MakeHdf5(const Request& request);

// The names of a Parquet file's top-level columns.
std::vector<std::string> ParquetColumnNames(ClientContext& context, const std::string& path);

const std::vector<FormatEntry>& Formats();

// The format that the file's extension stands for, or null.
const FormatEntry* FindFormat(const File& file);

// The format called `name` or, without a name, the format that the extensions of `files` stand for.
// Fails if the format is unknown, or if the extensions disagree.
const FormatEntry& ChooseFormat(const std::optional<std::string>& name,
                                std::span<const File> files);

// Fails on an option that neither the scan nor the format takes.
void CheckOptions(const FormatEntry& format, const table::Properties& options);

}  // namespace tarn::files
