#include "encoding/text/csv_layout.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "encoding/text/csv_checks.h"
#include "encoding/text/local_numbers.h"
#include "encoding/text/stream.h"

namespace tarn::text {
namespace {

constexpr size_t kMostTitles = 5;
constexpr size_t kSampledRecords = 200;

struct Record {
  size_t named() const {
    return std::ranges::count_if(cells, [](const Cell& cell) { return !Trim(cell.raw).empty(); });
  }

  bool has_number() const {
    return std::ranges::any_of(cells,
                               [](const Cell& cell) { return HasOnlyNumberMarks(Trim(cell.raw)); });
  }

  std::vector<Cell> cells;
  std::string_view text;
  size_t end = 0;
  Tokenizer::Outcome outcome = Tokenizer::Outcome::kRecord;
  bool follows_gap = false;
};

// The sample as one delimiter splits it.
class Reading {
 public:
  Reading(std::string_view sample, const Dialect& dialect, bool has_header) : dialect_(dialect) {
    Tokenizer tokenizer(sample, dialect, sample.find('\n') == std::string_view::npos ? '\r' : '\n');
    for (int64_t next_line = 0; records_.size() < kSampledRecords;) {
      Record record;
      record.outcome = tokenizer.Next(record.cells);
      if (record.outcome == Tokenizer::Outcome::kEnd) break;
      if (IsEmptyRow(tokenizer.record(), dialect.delimiter)) continue;
      record.text = tokenizer.record();
      record.end = tokenizer.end();
      record.follows_gap = tokenizer.lines_before() > next_line;
      next_line = tokenizer.lines_before() + 1 + std::ranges::count(record.text, '\n');
      records_.push_back(std::move(record));
    }
    if (has_header) header_ = FindHeader();
  }

  // Of two delimiters, the one that gives the greater is the likelier.
  // Values have commas more often than the other delimiters.
  std::tuple<bool, bool, bool, size_t, bool> Score() const {
    if (records_.empty() || records_[header_].outcome != Tokenizer::Outcome::kRecord) return {};
    const size_t width = records_[header_].cells.size();
    const size_t agreeing =
        std::count_if(records_.begin() + header_ + 1, records_.end(),
                      [&](const Record& record) { return record.cells.size() == width; });
    const bool agrees = width > 1 && 2 * agreeing >= records_.size() - header_ - 1;
    return {agrees, agrees && header_ == 0, agrees && agreeing == records_.size() - header_ - 1,
            width, width > 1 && dialect_.delimiter != ','};
  }

  CsvLayout Layout(bool has_header) const {
    CsvLayout layout{
        .dialect = dialect_, .is_numeric = NumericColumns(has_header), .decimal = FindDecimal()};
    if (!has_header || records_.empty()) return layout;
    const Record& header = records_[header_];
    if (!IsUtf8(header.text)) throw NotUtf8(header.text);
    if (header.outcome != Tokenizer::Outcome::kRecord)
      Fail(sqlstate::kBadFile, "{}: {}", Describe(header.outcome), Excerpt(header.text));
    if (header.cells.size() > 2 && header.named() < 2) {
      Fail(sqlstate::kBadFile,
           "this looks like a title, and no header is plain below it. Give the number of lines to "
           "'skip': {}",
           Excerpt(header.text));
    }
    for (size_t i = 0; i < header_; ++i) layout.titles.emplace_back(records_[i].text);
    layout.names = Names(header);
    layout.header_bytes = header.end;
    if (header.named() < header.cells.size() && header_ + 2 < records_.size()) {
      const Record& next = records_[header_ + 1];
      layout.may_have_second_header = next.named() == header.cells.size() && !next.has_number() &&
                                      records_[header_ + 2].has_number();
    }
    return layout;
  }

  // Its header would otherwise name one column of text, which holds the whole table.
  bool IsOneColumnAbove(const Reading& other) const {
    return records_.size() > 1 && records_[header_].cells.size() == 1 &&
           other.records_.size() > 1 && other.records_[1].outcome == Tokenizer::Outcome::kRecord &&
           other.records_[1].cells.size() > 1;
  }

  // Whether the header or the first row has a space after each delimiter. In a row, one such
  // space could belong to a value.
  bool IsSpaced(bool has_header) const {
    const auto is_spaced = [&](size_t i, size_t least_cells) {
      return i < records_.size() && records_[i].cells.size() >= least_cells &&
             HasSpaceAtEachDelimiter(records_[i].cells);
    };
    return has_header ? is_spaced(header_, 2) || is_spaced(header_ + 1, 3) : is_spaced(0, 3);
  }

 private:
  // A title is one phrase in the first cell, or is set apart from a wider header. That header names
  // no column with a number, and no record is wider than it.
  size_t FindHeader() const {
    for (size_t i = 1; i < std::min(records_.size(), kMostTitles + 1); ++i) {
      const Record& candidate = records_[i];
      // Above a table of text, a short line is as likely to be its header.
      const bool has_numbers =
          std::any_of(records_.begin() + i, records_.end(), std::mem_fn(&Record::has_number));
      const auto is_title = [&](const Record& line) {
        if (line.cells.empty() || line.named() >= candidate.named()) return false;
        const std::string_view first = Trim(line.cells[0].raw);
        return candidate.follows_gap ? 2 * line.named() <= candidate.named() + 1 ||
                                           line.cells.size() < candidate.cells.size()
                                     : line.named() == 1 && !first.empty() &&
                                           (first.find(' ') != std::string_view::npos
                                                ? has_numbers || candidate.cells.size() > 2
                                                : has_numbers && line.cells.size() > 2);
      };

      const auto is_wider = [&](const Record& record) {
        return record.cells.size() > candidate.cells.size();
      };
      if (std::all_of(records_.begin(), records_.begin() + i, is_title) &&
          !candidate.has_number() && std::none_of(records_.begin() + i, records_.end(), is_wider))
        return i;
    }
    return 0;
  }

  std::vector<std::string> Names(const Record& header) const {
    if (header.cells.size() > limits::kFileColumns)
      Fail(sqlstate::kLimit, "there are more than {} columns", limits::kFileColumns);
    std::vector<std::string> names;
    std::set<std::string> taken;
    std::string scratch;
    for (const Cell& cell : header.cells) {
      std::string base(Trim(Unescape(cell, dialect_, scratch)));
      if (base.empty()) base = Format("column{}", names.size() + 1);
      std::string name = base;
      for (int copy = 2; !taken.insert(Lower(name)).second; ++copy)
        name = Format("{}_{}", base, copy);
      names.push_back(std::move(name));
    }
    return names;
  }

  std::vector<bool> NumericColumns(bool has_header) const {
    std::vector<bool> is_numeric(records_.empty() ? 0 : records_[header_].cells.size());
    for (size_t column = 0; column < is_numeric.size(); ++column) {
      size_t numbers = 0;
      size_t others = 0;
      for (size_t i = has_header ? header_ + 1 : 0; i < records_.size() && others < 2; ++i) {
        const std::vector<Cell>& cells = records_[i].cells;
        const std::string_view text = column < cells.size() ? Trim(cells[column].raw) : "";
        if (!text.empty()) ++(HasOnlyNumberMarks(text) ? numbers : others);
      }
      is_numeric[column] = numbers >= 2 && others < 2;
    }
    return is_numeric;
  }

  CsvLayout::Decimal FindDecimal() const {
    using enum CsvLayout::Decimal;
    if (dialect_.delimiter != ';') return kPoint;
    bool needs_comma = false;
    bool needs_point = false;
    std::string plain;
    for (size_t i = header_; i < records_.size(); ++i) {
      for (const Cell& cell : records_[i].cells) {
        const std::string_view text = Trim(cell.raw);
        const bool with_comma = ToPlainNumber(text, {',', "."}, plain);
        const bool with_point = ToPlainNumber(text, {'.', ","}, plain);
        needs_comma |= with_comma && !with_point && text.find(',') != std::string_view::npos;
        needs_point |= with_point && !with_comma;
      }
    }
    return needs_comma == needs_point ? kUnknown : needs_comma ? kComma : kPoint;
  }

  Dialect dialect_;
  std::vector<Record> records_;
  size_t header_ = 0;
};

// The line with which a spreadsheet is told the delimiter, as in sep=;
size_t TakeSeparatorLine(std::string_view sample, std::optional<char>& delimiter) {
  const std::string_view line = sample.substr(0, sample.find_first_of("\r\n"));
  const std::string_view bare =
      line.size() == 7 && line[0] == '"' && line[6] == '"' ? line.substr(1, 5) : line;
  if (bare.size() != 5 || !EqualsFolded(bare.substr(0, 4), "sep=") || bare[4] == '"') return 0;
  if (!delimiter) delimiter = bare[4];
  return line.size();
}

}  // namespace

bool IsEmptyRow(std::string_view record, char delimiter) {
  return std::ranges::all_of(record,
                             [&](char c) { return c == delimiter || c == ' ' || c == '\t'; });
}

CsvLayout DetectLayout(std::string_view sample, Dialect dialect, const LayoutOptions& options) {
  const bool has_header = options.has_header;
  std::optional<char> known;
  if (options.is_delimiter_given) known = dialect.delimiter;
  const size_t skipped = TakeSeparatorLine(sample, known);
  std::vector<Reading> readings;
  for (const char delimiter : known ? std::string(1, *known) : ",;\t|") {
    dialect.delimiter = delimiter;
    readings.emplace_back(sample.substr(skipped), dialect, has_header);
  }
  const Reading& best = *std::ranges::max_element(readings, {}, &Reading::Score);
  if (!options.is_trim_given && !dialect.trims && best.IsSpaced(has_header)) {
    dialect.trims = true;
    return DetectLayout(sample, dialect, options);
  }
  if (!known && has_header && std::ranges::any_of(readings, [&](const Reading& other) {
        return best.IsOneColumnAbove(other);
      })) {
    Fail(sqlstate::kBadFile,
         "the header has one field, but the next line has more. If it is a title, give the number "
         "of lines to 'skip'; "
         "if not, give the 'delimiter'.");
  }
  CsvLayout layout = best.Layout(has_header);
  layout.header_bytes += skipped;
  return layout;
}

}  // namespace tarn::text
