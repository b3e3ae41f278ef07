#pragma once

#include <cstdint>
#include <cstdio>
#include <string_view>

#include "tarn/result.h"

// Prints a result's rows in the format that --format chooses.
namespace tarn::cli {

// How rows are printed. kJson is one array, and kJsonLines is one object on each line.
enum class OutputFormat : uint8_t { kBox, kCsv, kJson, kJsonLines, kMarkdown };

// The output formats, by the names that users type.
const std::map<std::string, OutputFormat>& Formats();

// Whether `result` is the output of EXPLAIN.
bool IsPlan(const Result& result);

// Streams all of the result's rows to `out`. A failed write is an error.
void PrintRows(Result& result, OutputFormat format, std::FILE* out);

}  // namespace tarn::cli
