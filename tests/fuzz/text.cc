// Fuzzes the CSV, JSON, date and number parsers. A CSV file must give the same records wherever it
// is cut into blocks.

#include <cstdlib>

#include "base/numbers.h"
#include "base/text.h"
#include "encoding/text/csv_layout.h"
#include "encoding/text/date_pattern.h"
#include "encoding/text/json_records.h"
#include "encoding/text/local_numbers.h"
#include "fuzz/targets.h"
#include "support/memory_store.h"

namespace tarn::fuzz {
namespace {

using Records = std::vector<std::string>;

void AddCsv(std::string_view text, const text::Dialect& dialect, Records& records) {
  text::Tokenizer tokenizer(text, dialect);
  std::string scratch;
  for (;;) {
    std::vector<text::Cell> cells;
    const auto outcome = tokenizer.Next(cells);
    if (outcome == text::Tokenizer::Outcome::kEnd) return;
    std::string& record =
        records.emplace_back(outcome == text::Tokenizer::Outcome::kRecord ? "" : "bad");
    for (const text::Cell& cell : cells)
      record.append(Unescape(cell, dialect, scratch)).append("|");
  }
}

void Csv(std::string_view text, uint8_t choices) {
  text::Dialect dialect{.keeps_stray_quotes = (choices & 1) != 0, .trims = (choices & 2) != 0};
  if ((choices & 4) != 0) dialect.escape = '\\';
  if ((choices & 8) != 0) dialect.comment = '#';
  Succeeds([&] { text::DetectLayout(text, dialect, {.has_header = (choices & 16) != 0}); });
  Records whole;
  AddCsv(text, dialect, whole);
  for (const size_t end : {text.size() / 3, text.size() / 2, text.size()}) {
    const size_t cut = text::WholeRecords(text.substr(0, end), dialect);
    Records parts;
    AddCsv(text.substr(0, cut), dialect, parts);
    AddCsv(text.substr(cut), dialect, parts);
    if (parts != whole) std::abort();
  }
}

void Json(std::string_view bytes, size_t block_bytes) {
  text::BlockReader blocks(test::MemoryStore::FileOf(std::string(bytes)), "", block_bytes);
  const text::JsonLayout layout = text::TakeJsonLayout(blocks);
  while (const auto block = text::NextJsonBlock(blocks, layout)) {
    for (text::JsonRecords records(*block, layout); records.Next();) {
    }
  }
}

}  // namespace

void Text(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto choices = static_cast<uint8_t>(bytes[0]);
  bytes.remove_prefix(1);
  if (choices < 128) return Csv(bytes, choices);
  if (choices < 192) {
    Succeeds([&] { Json(bytes, choices - 127); });
    return;
  }
  const size_t split = std::min(bytes.find('\n'), bytes.size());
  Succeeds([&] {
    text::DatePattern(std::string(bytes.substr(0, split))).Parse(Trim(bytes.substr(split)));
  });
  std::string plain;
  if (text::ToPlainNumber(bytes, {',', "."}, plain) && plain.size() > bytes.size()) std::abort();
  Succeeds([&] { FormatBigDecimal(FromBase64(bytes).value_or(""), choices - 200); });
}

}  // namespace tarn::fuzz
