#pragma once

#include "engine/files/reader.h"

namespace tarn::files {

FormatPtr MakeCsv(const Request& request);
FormatPtr MakeTsv(const Request& request);
FormatPtr MakeLog(const Request& request);
FormatPtr MakeJson(const Request& request);
FormatPtr MakeDebezium(const Request& request);
FormatPtr MakeParquet(const Request& request);
FormatPtr MakeAvro(const Request& request);
FormatPtr MakeHdf5(const Request& request);

std::vector<std::string> ParquetColumnNames(ClientContext& context, const std::string& path);

const std::vector<FormatEntry>& Formats();
// By its name. Null if that says nothing.
const FormatEntry* FindFormat(const File& file);

// The one called `name` or, without a name, the one that all of the files' extensions stand for.
const FormatEntry& ChooseFormat(const std::optional<std::string>& name,
                                std::span<const File> files);

// Fails on an option that neither the scan nor the format takes.
void CheckOptions(const FormatEntry& format, const table::Properties& options);

}  // namespace tarn::files
