// Delimited text with a header line, quoted as in RFC 4180.

#include <simdjson.h>

#include "base/text.h"
#include "bridge/convert.h"
#include "files/reader.h"

namespace tarn::files {
namespace {

bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

struct Cell {
  std::string_view raw;  // without its quotes
  bool quoted = false;
};

// Splits text into records and cells.
class Tokenizer {
 public:
  enum class Outcome : uint8_t { kRecord, kEnd, kOpenQuote, kTextAfterQuote };

  Tokenizer(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {}

  // Passes over blank lines.
  Outcome Next() {
    while (at_ < text_.size() && IsLineEnd(text_[at_])) ++at_;
    start_ = at_;
    cells_.clear();
    if (at_ == text_.size()) return Outcome::kEnd;
    for (;; ++at_) {
      const size_t first = at_;
      if (at_ < text_.size() && text_[at_] == '"') {
        if (!SkipQuoted()) return Outcome::kOpenQuote;
        cells_.push_back({text_.substr(first + 1, at_ - first - 2), true});
        if (!AtCellEnd()) return Outcome::kTextAfterQuote;
      } else {
        while (!AtCellEnd()) ++at_;
        cells_.push_back({text_.substr(first, at_ - first)});
      }
      if (at_ == text_.size() || text_[at_] != delimiter_) return Outcome::kRecord;
    }
  }

  // As Next, but bad quoting is an error.
  bool NextRecord() {
    const Outcome outcome = Next();
    if (outcome == Outcome::kOpenQuote || outcome == Outcome::kTextAfterQuote) {
      Fail(sqlstate::kBadFile, "{}: {}",
           outcome == Outcome::kOpenQuote ? "a quote is never closed"
                                          : "text follows a closing quote",
           Excerpt(text_.substr(start_)));
    }
    return outcome == Outcome::kRecord;
  }

  const std::vector<Cell>& cells() const { return cells_; }
  size_t start() const { return start_; }
  size_t end() const { return at_; }
  std::string_view record() const { return text_.substr(start_, at_ - start_); }

 private:
  bool AtCellEnd() const {
    return at_ == text_.size() || text_[at_] == delimiter_ || IsLineEnd(text_[at_]);
  }

  bool SkipQuoted() {
    do {
      const size_t close = text_.find('"', at_ + 1);
      if (close == std::string_view::npos) return false;
      at_ = close + 1;
    } while (at_ < text_.size() && text_[at_] == '"');
    return true;
  }

  std::string_view text_;
  char delimiter_;
  size_t start_ = 0;
  size_t at_ = 0;
  std::vector<Cell> cells_;
};

std::string_view Unquote(const Cell& cell, std::string& scratch) {
  if (!cell.quoted || cell.raw.find('"') == std::string_view::npos) return cell.raw;
  scratch.clear();
  for (size_t i = 0; i < cell.raw.size(); i += cell.raw[i] == '"' ? 2 : 1) scratch += cell.raw[i];
  return scratch;
}

void CheckUtf8(std::string_view record) {
  if (!simdjson::validate_utf8(record)) {
    Fail(sqlstate::kBadFile, "this is not UTF-8 text, so save the file as UTF-8: {}",
         Excerpt(record));
  }
}

class CsvRecords final : public Records {
 public:
  CsvRecords(std::string_view text, char delimiter, const std::vector<std::string>& header,
             std::span<const table::Field> columns)
      : text_(text),
        tokenizer_(text, delimiter),
        delimiter_(delimiter),
        header_(header),
        columns_(columns) {
    NameIndex names;
    for (const std::string& name : header) names.Add(name);
    for (const table::Field& column : columns) cell_of_.push_back(names.Find(column.name));
  }

  // A spreadsheet saves an empty row as delimiters alone.
  bool Next() override {
    const char blanks[] = {delimiter_, ' ', '\t', '\0'};
    while (tokenizer_.NextRecord()) {
      if (tokenizer_.record().find_first_not_of(blanks) != std::string_view::npos) return true;
    }
    return false;
  }

  int64_t lines_before() const override {
    lines_ += std::count(text_.begin() + counted_, text_.begin() + tokenizer_.start(), '\n');
    counted_ = tokenizer_.start();
    return lines_;
  }

  void Observe(Shape& columns) override {
    CheckUtf8(tokenizer_.record());
    const std::vector<Cell>& cells = tokenizer_.cells();
    if (cells.size() > header_.size()) {
      Fail(sqlstate::kBadFile,
           "it has {}, but the header has {}. The first line must be the header, and the "
           "'delimiter' was taken to be '{}'.",
           Count(cells.size(), "field"), header_.size(), Excerpt({&delimiter_, 1}));
    }
    for (size_t i = 0; i < cells.size(); ++i)
      columns.Field(header_[i]).See(KindOf(Trim(cells[i].raw)));
  }

  void Write(std::span<Vector* const> output, idx_t row) override {
    const std::vector<Cell>& cells = tokenizer_.cells();
    for (size_t i = 0; i < columns_.size(); ++i) {
      const table::Field& column = columns_[i];
      const Cell cell =
          cell_of_[i].value_or(cells.size()) < cells.size() ? cells[*cell_of_[i]] : Cell();
      const bool is_text = column.type.id == table::TypeId::kString;
      if (is_text ? cell.raw.empty() && !cell.quoted : Trim(cell.raw).empty()) {
        FlatVector::SetNull(*output[i], row, true);
      } else if (!bridge::StoreText(*output[i], row, Unquote(cell, scratch_), column.type)) {
        FailValue(column, cell.raw);
      }
    }
  }

 private:
  int KindOf(std::string_view text) const {
    if (text.empty()) return 0;
    if (EqualsFolded(text, "true") || EqualsFolded(text, "false")) return Shape::kBoolean;
    // Where semicolons separate, 1.234 is as likely to be a thousand and more.
    const bool ambiguous = delimiter_ == ';' && text.size() > 4 && text[text.size() - 4] == '.';
    const int number = ambiguous ? 0 : Shape::OfNumber(text);
    return number != 0 ? number : Shape::OfString(text);
  }

  std::string_view text_;
  Tokenizer tokenizer_;
  char delimiter_;
  const std::vector<std::string>& header_;
  std::span<const table::Field> columns_;
  std::vector<std::optional<size_t>> cell_of_;
  std::string scratch_;
  mutable int64_t lines_ = 0;
  mutable size_t counted_ = 0;
};

// The usual delimiter that splits the header into the most cells.
char GuessDelimiter(std::string_view start) {
  char best = ',';
  size_t most = 0;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    Tokenizer tokenizer(start, delimiter);
    if (tokenizer.Next() == Tokenizer::Outcome::kRecord && tokenizer.cells().size() > most) {
      most = tokenizer.cells().size();
      best = delimiter;
    }
  }
  return best;
}

class CsvReader final : public Reader {
 public:
  explicit CsvReader(std::optional<char> delimiter) : given_delimiter_(delimiter) {}

  bool all_is_text() const override { return true; }

  size_t ReadHeader(std::string_view start, Shape& columns) override {
    delimiter_ = given_delimiter_.value_or(GuessDelimiter(start));
    Tokenizer tokenizer(start, delimiter_);
    tokenizer.NextRecord();
    CheckUtf8(tokenizer.record());
    const auto is_named = [](const Cell& cell) { return !cell.raw.empty(); };
    if (tokenizer.cells().size() > 2 && std::ranges::count_if(tokenizer.cells(), is_named) < 2) {
      Fail(sqlstate::kBadFile, "this looks like a title, but the first line must be the header: {}",
           Excerpt(tokenizer.record()));
    }
    NameIndex taken;
    std::string scratch;
    for (const Cell& cell : tokenizer.cells()) {
      std::string base(Trim(Unquote(cell, scratch)));
      if (base.empty()) base = Format("column{}", header_.size() + 1);
      std::string name = base;
      for (int copy = 2; taken.Find(name); ++copy) name = Format("{}_{}", base, copy);
      taken.Add(name);
      columns.Field(name);
      header_.push_back(std::move(name));
    }
    if (!given_delimiter_ && header_.size() == 1) RefuseTitle(start.substr(tokenizer.end()));
    return tokenizer.end();
  }

  size_t WholeRecords(std::string_view text) const override {
    if (text.find('"') == std::string_view::npos) return text.find_last_of("\r\n") + 1;
    Tokenizer tokenizer(text, delimiter_);
    size_t whole = 0;
    for (;;) {
      const Tokenizer::Outcome outcome = tokenizer.Next();
      // Bad quoting is reported when the part is read.
      if (outcome == Tokenizer::Outcome::kTextAfterQuote) return text.size();
      if (outcome != Tokenizer::Outcome::kRecord || tokenizer.end() == text.size()) return whole;
      whole = tokenizer.end();
    }
  }

  std::unique_ptr<Records> Read(std::string_view text,
                                std::span<const table::Field> columns) const override {
    return std::make_unique<CsvRecords>(text, delimiter_, header_, columns);
  }

 private:
  // Under a title, the whole table would otherwise read as one column of text.
  static void RefuseTitle(std::string_view rest) {
    const char delimiter = GuessDelimiter(rest);
    Tokenizer tokenizer(rest, delimiter);
    if (tokenizer.Next() != Tokenizer::Outcome::kRecord || tokenizer.cells().size() == 1) return;
    Fail(sqlstate::kBadFile,
         "the header has one field, but the next line has {}. Remove any title above the header, "
         "or give the 'delimiter'.",
         tokenizer.cells().size());
  }

  std::optional<char> given_delimiter_;
  char delimiter_ = ',';
  std::vector<std::string> header_;
};

}  // namespace

std::unique_ptr<Reader> MakeCsvReader(std::optional<char> delimiter) {
  return std::make_unique<CsvReader>(delimiter);
}

}  // namespace tarn::files
