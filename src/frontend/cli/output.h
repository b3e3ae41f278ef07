#pragma once

#include <cstdint>
#include <cstdio>
#include <string_view>

#include "tarn/result.h"

namespace tarn::cli {

enum class OutputFormat : uint8_t { kBox, kCsv, kJson, kJsonLines, kMarkdown };

// By name.
const std::map<std::string, OutputFormat>& Formats();

bool IsPlan(const Result& result);

// Streams all of the result's rows to `out`. A failed write is an error.
void PrintRows(Result& result, OutputFormat format, std::FILE* out);

}  // namespace tarn::cli
