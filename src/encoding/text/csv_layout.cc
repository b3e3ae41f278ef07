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

constexpr size_t kMaxTitles = 5;
constexpr size_t kSampledRecords = 200;

// One record of the sample.
struct Record {
  // The number of cells that are not blank.
  size_t filled_cells() const {
    return std::ranges::count_if(cells, [](const Cell& cell) { return !Trim(cell.raw).empty(); });
  }

  bool has_number() const {
    return std::ranges::any_of(cells,
                               [](const Cell& cell) { return LooksNumeric(Trim(cell.raw)); });
  }

  std::vector<Cell> cells;
  std::string_view text;
  size_t end = 0;
  Tokenizer::Outcome outcome = Tokenizer::Outcome::kRecord;
  bool follows_gap = false;  // A blank row or a comment precedes the record.
};

// The sample, as parsed with one candidate delimiter.
class CandidateParse {
 public:
  CandidateParse(std::string_view sample, const Dialect& dialect, bool has_header)
      : dialect_(dialect) {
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

  // The likeliest delimiter has the highest score. In order, a score says whether at least half the
  // rows are as wide as the header, whether the header is also the first record, whether all rows
  // are that wide, and the width. A comma loses a tie, since values contain commas more often than
  // the other delimiters.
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
    if (header.cells.size() > 2 && header.filled_cells() < 2) {
      Fail(sqlstate::kBadFile,
           "this looks like a title, and no header was found below it. "
           "Give the number of lines to 'skip': {}",
           Excerpt(header.text));
    }
    for (size_t i = 0; i < header_; ++i) layout.titles.emplace_back(records_[i].text);
    layout.names = Names(header);
    layout.header_bytes = header.end;
    if (header.filled_cells() < header.cells.size() && header_ + 2 < records_.size()) {
      const Record& next = records_[header_ + 1];
      layout.may_have_second_header = next.filled_cells() == header.cells.size() &&
                                      !next.has_number() && records_[header_ + 2].has_number();
    }
    return layout;
  }

  // Whether this parse has a one-cell header, while `other` finds several cells in the second
  // record. The whole table would then be read as a single column of text.
  bool IsOneColumnAbove(const CandidateParse& other) const {
    return records_.size() > 1 && records_[header_].cells.size() == 1 &&
           other.records_.size() > 1 && other.records_[1].outcome == Tokenizer::Outcome::kRecord &&
           other.records_[1].cells.size() > 1;
  }

  // Whether the header or the first row has a space after each delimiter. A row needs at least two
  // delimiters, since a single space could belong to a value.
  bool IsSpaced(bool has_header) const {
    const auto is_spaced = [&](size_t i, size_t min_cells) {
      return i < records_.size() && records_[i].cells.size() >= min_cells &&
             HasSpaceAtEachDelimiter(records_[i].cells);
    };
    return has_header ? is_spaced(header_, 2) || is_spaced(header_ + 1, 3) : is_spaced(0, 3);
  }

 private:
  // The index of the header, which titles may precede. A title is a single phrase in the first
  // cell, or a line that a gap separates from a wider header. A header below titles has no number
  // among its names, and no later record is wider than the header.
  size_t FindHeader() const {
    for (size_t i = 1; i < std::min(records_.size(), kMaxTitles + 1); ++i) {
      const Record& candidate = records_[i];
      // If the table has no numbers, a short line is as likely to be the header as a title.
      const bool has_numbers =
          std::any_of(records_.begin() + i, records_.end(), std::mem_fn(&Record::has_number));
      const auto is_title = [&](const Record& line) {
        if (line.cells.empty() || line.filled_cells() >= candidate.filled_cells()) return false;
        const std::string_view first = Trim(line.cells[0].raw);
        return candidate.follows_gap ? 2 * line.filled_cells() <= candidate.filled_cells() + 1 ||
                                           line.cells.size() < candidate.cells.size()
                                     : line.filled_cells() == 1 && !first.empty() &&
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
        if (!text.empty()) ++(LooksNumeric(text) ? numbers : others);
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
        const bool with_comma = ToPlainNumber(text, {.decimal = ',', .thousands = "."}, plain);
        const bool with_point = ToPlainNumber(text, {.decimal = '.', .thousands = ","}, plain);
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

// Reads a first line such as "sep=;", which tells a spreadsheet the delimiter. Returns the length
// of that line, or 0 if there is none. Sets `delimiter` unless it is already set.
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
  std::vector<CandidateParse> candidates;
  for (const char delimiter : known ? std::string(1, *known) : ",;\t|") {
    dialect.delimiter = delimiter;
    candidates.emplace_back(sample.substr(skipped), dialect, has_header);
  }
  const CandidateParse& best = *std::ranges::max_element(candidates, {}, &CandidateParse::Score);
  if (!options.is_trim_given && !dialect.trims && best.IsSpaced(has_header)) {
    dialect.trims = true;
    return DetectLayout(sample, dialect, options);
  }
  if (!known && has_header && std::ranges::any_of(candidates, [&](const CandidateParse& other) {
        return best.IsOneColumnAbove(other);
      })) {
    Fail(sqlstate::kBadFile,
         "the header has one field, but the next line has more. "
         "If it is a title, give the number of lines to 'skip'; if not, give the 'delimiter'.");
  }
  CsvLayout layout = best.Layout(has_header);
  layout.header_bytes += skipped;
  return layout;
}

}  // namespace tarn::text
