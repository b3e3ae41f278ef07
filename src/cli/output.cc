#include "cli/output.h"

#include <cerrno>
#include <clocale>
#include <cwchar>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace tarn::cli {
namespace {

using Cells = std::vector<std::string>;

void CheckWritten(bool written) {
  if (written) return;
  const int error = errno;
  Fail(error == ENOSPC ? sqlstate::kDiskFull : sqlstate::kIo, "Cannot write the result: {}",
       std::generic_category().message(error));
}

void Write(std::FILE* out, std::string_view text) {
  CheckWritten(std::fwrite(text.data(), 1, text.size(), out) == text.size());
}

// Calls `line` for the header and then each row, with cells as `render` gives them.
template <typename Render, typename Line>
void ForEachLine(Result& result, const Render& render, const Line& line) {
  Cells cells;
  for (const Column& column : result.columns()) cells.push_back(render(column.name));
  line(cells, true);
  while (result.Next()) {
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = render(result.Text(i));
    line(cells, false);
  }
}

// NULL is empty, so the empty string is quoted.
std::string CsvCell(std::optional<std::string_view> text) {
  if (!text) return "";
  if (!text->empty() && text->find_first_of(",\"\r\n") == std::string_view::npos) {
    return std::string(*text);
  }
  std::string cell = "\"";
  for (const char c : *text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

// Control characters would break the layout, or drive the terminal.
std::string ScreenCell(std::optional<std::string_view> text) {
  std::string cell;
  for (const char c : text.value_or("NULL")) {
    if (c == '\n' || c == '\t') {
      cell += c == '\n' ? "\\n" : "\\t";
    } else if (static_cast<unsigned char>(c) < ' ' || c == 0x7F) {
      cell += "\\x" + ToHex({&c, 1});
    } else {
      cell += c;
    }
  }
  return cell;
}

std::string MarkdownCell(std::optional<std::string_view> text) {
  std::string cell;
  for (const char c : ScreenCell(text)) cell += c == '|' ? std::string("\\|") : std::string(1, c);
  return cell;
}

// In terminal cells.
size_t Width(const std::string& text) {
  static const locale_t kUtf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(kUtf8);
  size_t width = 0;
  std::mbstate_t state{};
  for (size_t at = 0; at < text.size();) {
    wchar_t c = 0;
    const size_t length = std::mbrtowc(&c, &text[at], text.size() - at, &state);
    const bool valid = length > 0 && length <= text.size() - at;
    width += valid && ::wcwidth(c) >= 0 ? ::wcwidth(c) : 1;
    at += valid ? length : 1;
  }
  ::uselocale(previous);
  return width;
}

// Widths come from a page of rows at a time, so memory stays bounded. A page that needs wider
// columns starts a new box.
class Box {
 public:
  Box(const std::vector<Column>& columns, std::FILE* out)
      : columns_(columns), out_(out), widths_(columns.size()) {}

  void Add(const Cells& cells, bool is_header) {
    constexpr size_t kPageRows = 10'000;
    (is_header ? header_ : page_.emplace_back()) = cells;
    if (page_.size() == kPageRows) Flush();
  }

  void Finish() {
    Flush();
    Rule("└", "┴", "┘");
  }

 private:
  void Flush() {
    std::vector<size_t> widths = widths_;
    for (size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], Width(header_[i]));
      for (const Cells& row : page_) widths[i] = std::max(widths[i], Width(row[i]));
    }
    if (!open_ || widths != widths_) {
      if (open_) Rule("└", "┴", "┘");
      widths_ = widths;
      Rule("┌", "┬", "┐");
      Row(header_);
      Rule("├", "┼", "┤");
      open_ = true;
    }
    for (const Cells& row : page_) Row(row);
    page_.clear();
  }

  void Rule(const char* left, const char* middle, const char* right) const {
    Cells bars;
    for (const size_t width : widths_) {
      std::string& bar = bars.emplace_back();
      for (size_t i = 0; i < width + 2; ++i) bar += "─";
    }
    Write(out_, left + Join(bars, middle) + right + "\n");
  }

  void Row(const Cells& cells) const {
    Cells padded;
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths_[i] - Width(cells[i]), ' ');
      padded.push_back(columns_[i].is_numeric ? padding + cells[i] : cells[i] + padding);
    }
    Write(out_, "│ " + Join(padded, " │ ") + " │\n");
  }

  const std::vector<Column>& columns_;
  std::FILE* out_;
  std::vector<size_t> widths_;
  Cells header_;
  std::vector<Cells> page_;
  bool open_ = false;
};

void PrintMarkdown(Result& result, std::FILE* out) {
  ForEachLine(result, MarkdownCell, [&](const Cells& cells, bool is_header) {
    Write(out, "| " + Join(cells, " | ") + " |\n");
    if (!is_header) return;
    for (const Column& column : result.columns())
      Write(out, column.is_numeric ? "| ---: " : "| --- ");
    Write(out, "|\n");
  });
}

void PrintJson(Result& result, bool as_array, std::FILE* out) {
  Cells keys;
  for (const Column& column : result.columns()) {
    keys.push_back((keys.empty() ? "{" : ",") + JsonString(column.name) + ":");
  }
  bool first = true;
  for (; result.Next(); first = false) {
    std::string line;
    if (as_array) line = first ? "[" : ",\n ";
    for (size_t i = 0; i < keys.size(); ++i) line.append(keys[i]).append(result.Json(i));
    Write(out, line + (as_array ? "}" : "}\n"));
  }
  if (as_array) Write(out, first ? "[]\n" : "]\n");
}

}  // namespace

void PrintRows(Result& result, OutputFormat format, std::FILE* out) {
  if (result.columns().empty()) return;
  if (format == OutputFormat::kBox && result.columns().size() == 2 &&
      result.columns()[1].name == "explain_value") {
    // A plan is a drawing already.
    while (result.Next()) {
      for (const std::string& line : Split(result.Text(1).value_or(""), '\n'))
        Write(out, ScreenCell(line) + "\n");
    }
  } else if (format == OutputFormat::kBox) {
    Box box(result.columns(), out);
    ForEachLine(result, ScreenCell,
                [&](const Cells& cells, bool is_header) { box.Add(cells, is_header); });
    box.Finish();
  } else if (format == OutputFormat::kCsv) {
    ForEachLine(result, CsvCell,
                [&](const Cells& cells, bool) { Write(out, Join(cells, ",") + "\n"); });
  } else if (format == OutputFormat::kMarkdown) {
    PrintMarkdown(result, out);
  } else {
    PrintJson(result, format == OutputFormat::kJson, out);
  }
  CheckWritten(std::fflush(out) == 0);
}

}  // namespace tarn::cli
