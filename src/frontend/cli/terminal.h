#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

// Measures, escapes and writes text for a terminal. Widths count terminal cells.
namespace tarn::cli {

// Both functions throw an Error if the write fails.
void Write(std::FILE* out, std::string_view text);
void Flush(std::FILE* out);

// `text` with its control characters escaped, since they could break the layout or control the
// terminal. A missing value becomes "NULL".
std::string TerminalCell(std::optional<std::string_view> text);

size_t Width(std::string_view text);
// `text`, or its start and an ellipsis if it is wider than `width`.
std::string Shorten(std::string_view text, size_t width);

// Returns 80 if the width is unknown.
size_t TerminalWidth(int descriptor);

}  // namespace tarn::cli
