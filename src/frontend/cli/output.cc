#include "frontend/cli/output.h"

#include "base/text.h"
#include "frontend/cli/box.h"
#include "frontend/cli/terminal.h"

namespace tarn::cli {
namespace {

// Calls `line` for the header and then each row, with cells as `render` gives them.
template <typename Render, typename Line>
void ForEachLine(Result& result, const Render& render, const Line& line) {
  TextRow cells;
  for (const Column& column : result.columns()) cells.push_back(render(column.name));
  line(cells, true);
  while (result.Next()) {
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = render(result.Text(i));
    line(cells, false);
  }
}

// NULL is printed as an empty cell, so the empty string must be quoted.
std::string CsvCell(std::optional<std::string_view> text) {
  if (!text) return "";
  if (!text->empty() && text->find_first_of(",\"\r\n") == std::string_view::npos) {
    return std::string(*text);
  }
  std::string cell = "\"";
  for (const char c : *text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string MarkdownCell(std::optional<std::string_view> text) {
  std::string cell;
  for (const char c : TerminalCell(text)) cell += c == '|' ? std::string("\\|") : std::string(1, c);
  return cell;
}

void PrintMarkdown(Result& result, std::FILE* out) {
  ForEachLine(result, MarkdownCell, [&](const TextRow& cells, bool is_header) {
    Write(out, "| " + Join(cells, " | ") + " |\n");
    if (!is_header) return;
    for (const Column& column : result.columns())
      Write(out, column.is_numeric ? "| ---: " : "| --- ");
    Write(out, "|\n");
  });
}

void PrintJson(Result& result, bool as_array, std::FILE* out) {
  TextRow keys;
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

const std::map<std::string, OutputFormat>& Formats() {
  static const std::map<std::string, OutputFormat> kFormats = {
      {"box", OutputFormat::kBox},
      {"csv", OutputFormat::kCsv},
      {"json", OutputFormat::kJson},
      {"jsonl", OutputFormat::kJsonLines},
      {"markdown", OutputFormat::kMarkdown}};
  return kFormats;
}

bool IsPlan(const Result& result) {
  return result.columns().size() == 2 && result.columns()[1].name == "explain_value";
}

void PrintRows(Result& result, OutputFormat format, std::FILE* out) {
  if (result.columns().empty()) return;
  if (format == OutputFormat::kBox && IsPlan(result)) {
    // A plan is already a drawing, so it gets no box.
    while (result.Next()) {
      for (const std::string& line : Split(result.Text(1).value_or(""), '\n'))
        Write(out, TerminalCell(line) + "\n");
    }
  } else if (format == OutputFormat::kBox) {
    Box box(result.columns(), out);
    ForEachLine(result, TerminalCell,
                [&](const TextRow& cells, bool is_header) { box.Add(cells, is_header); });
    box.Finish();
  } else if (format == OutputFormat::kCsv) {
    ForEachLine(result, CsvCell,
                [&](const TextRow& cells, bool) { Write(out, Join(cells, ",") + "\n"); });
  } else if (format == OutputFormat::kMarkdown) {
    PrintMarkdown(result, out);
  } else {
    PrintJson(result, format == OutputFormat::kJson, out);
  }
  Flush(out);
}

}  // namespace tarn::cli
