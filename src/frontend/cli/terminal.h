#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

// Text for a terminal. Widths are in its cells.
namespace tarn::cli {

// A failure of either is an error.
void Write(std::FILE* out, std::string_view text);
void Flush(std::FILE* out);

// With escapes for control characters, which would break the layout, or drive the terminal.
std::string TerminalCell(std::optional<std::string_view> text);

size_t Width(std::string_view text);
// If it is wider than `width`, its start and an ellipsis.
std::string Shorten(std::string_view text, size_t width);

size_t TerminalWidth(int descriptor);

}  // namespace tarn::cli
