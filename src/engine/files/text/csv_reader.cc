// The CSV and TSV formats.

#include "base/text.h"
#include "encoding/text/csv_checks.h"
#include "encoding/text/csv_layout.h"
#include "engine/files/formats.h"
#include "engine/files/text/text_reader.h"
#include "engine/files/text/text_values.h"

namespace tarn::files {
namespace {

using text::Cell;
using Outcome = text::Tokenizer::Outcome;

constexpr const char* kListColumn = "columns";

constexpr std::string_view kBackslashAdvice =
    R"(a backslash seems to escape a quote, as Spark writes by default. If so, give 'escape' = '\'; if not, 'escape' = '"')";
constexpr std::string_view kSpacesAdvice =
    "this row has a space after each delimiter, unlike the first. Give 'trim' = true to drop such "
    "spaces, or false to keep them";
constexpr std::string_view kFooterAdvice =
    "the last row looks like totals or a remark. Give 'footer' = 1 to leave it out, or 0 if it is "
    "data";

// What the options and the start of a file say about the file's records.
struct Layout {
  TextRules rules;
  // The name of each cell of a row. If there are no names, each row is read as one list.
  std::vector<std::string> names;
  std::vector<bool> is_provided;  // For each name, whether the provided schema has that column.
  bool has_header = true;
  size_t width = 0;  // The number of cells in the header, or else in the first row.
  // Like text::CsvLayout::is_numeric, but false for a column whose type is provided.
  std::vector<bool> is_numeric;
  // Checks for rows that could be misread. Each check is on unless an option removes the doubt.
  bool checks_spaces = false;
  bool checks_backslashes = false;
  bool checks_last_row = false;
};

class CsvPart final : public Part {
 public:
  CsvPart(text::Block block, const Layout& layout)
      : block_(std::move(block)),
        layout_(layout),
        tokenizer_(block_.text(), layout.rules.dialect, block_.line_end) {}

  void Observe(InferredType& columns, const ErrorReporter& reporter) override {
    for (const std::string& name : layout_.names) columns.Field(name);
    std::vector<InferredType*> inferred_types;
    for (const std::string& name : layout_.names) inferred_types.push_back(&columns.Field(name));
    for (; Next(reporter); cells_.DropRow()) {
      const std::span<const Cell> cells = cells_.open_row();
      for (size_t i = 0; i < std::min(cells.size(), inferred_types.size()); ++i) {
        if (!layout_.is_provided[i])
          ObserveCell(cells[i], layout_.rules, line(), *inferred_types[i]);
      }
    }
  }

  bool Read(RowBatch& batch) override {
    for (cells_.Clear(); !batch.is_full() && Next(batch); cells_.EndRow())
      batch.Add(line(), tokenizer_.record());
    NameIndex names;
    for (const std::string& name : layout_.names) names.Add(name);
    for (size_t i = 0; i < batch.columns().size(); ++i) {
      const table::Field& field = batch.columns()[i].field;
      if (const auto position = names.Find(field.name)) {
        WriteCells(batch, i, cells_, *position, layout_.rules, block_.bytes);
      } else if (layout_.names.empty() && field.name == kListColumn && field.type == ListType()) {
        WriteLists(batch.size(), batch.vector(i));
      } else {
        batch.SetMissing(i);
      }
    }
    return batch.is_full();
  }

  static table::Type ListType() {
    return {.id = table::TypeId::kList, .children = {{0, "element", {table::TypeId::kString}}}};
  }

 private:
  int64_t line() const { return block_.first_line + tokenizer_.lines_before(); }

  // Checks the whole block once, so that most records need no separate check.
  void Prepare() {
    const std::string_view text = block_.text();
    const text::Dialect& dialect = layout_.rules.dialect;
    is_utf8_ = IsUtf8(text);
    may_have_escapes_ = layout_.checks_backslashes &&
                        text.find(std::string{'\\', dialect.escape}) != std::string_view::npos;
    if (block_.is_last) last_row_ = text::StartOfLastRows(text, 1, dialect.delimiter);
  }

  // Moves to the next good record, whose cells are the open row.
  bool Next(const ErrorReporter& reporter) {
    if (!is_utf8_) Prepare();
    const text::Dialect& dialect = layout_.rules.dialect;
    for (;; cells_.DropRow()) {
      const Outcome outcome = tokenizer_.Next(cells_.all());
      if (outcome == Outcome::kEnd) return false;
      const std::string_view record = tokenizer_.record();
      const auto reject = [&](std::string_view why) {
        reporter.Reject(line(), record,
                        Error(sqlstate::kBadFile, Format("{}: {}", why, Excerpt(record))));
      };
      const std::span<const Cell> cells = cells_.open_row();
      const bool is_last = tokenizer_.end() > last_row_;
      if (is_utf8_ == false && !IsUtf8(record)) {
        reporter.Reject(line(), record, text::NotUtf8(record));
      } else if (may_have_escapes_ &&
                 text::HasBackslashEscape(record, block_.text().substr(tokenizer_.end()),
                                          dialect)) {
        reject(kBackslashAdvice);
      } else if (outcome != Outcome::kRecord) {
        reject(text::Describe(outcome));
      } else if (text::IsEmptyRow(record, dialect.delimiter)) {
        if (cells.size() > 1)
          reporter.Warn("Skipped {} of nothing but delimiters", "row", line(), Excerpt(record));
      } else if (cells.size() > 2 && cells[1].raw.starts_with(' ') && HasAmbiguousSpaces(cells)) {
        reject(kSpacesAdvice);
      } else if (layout_.has_header && cells.size() > layout_.names.size()) {
        reporter.Reject(line(), record, TooWide());
      } else if (is_last && layout_.checks_last_row && text::IsFooter(cells, layout_.is_numeric)) {
        reject(kFooterAdvice);
      } else if (is_last && tokenizer_.end() == block_.size && cells.size() < layout_.width) {
        reject(
            Format("the file seems cut off, since its last row has {} of {} and no line end. If "
                   "the row is complete, add a line end after it",
                   cells.size(), Count(layout_.width, "field")));
      } else {
        return true;
      }
    }
  }

  // Whether the row has a space after each delimiter, and some text that the space would change.
  // Numbers do not count, because they are always trimmed.
  bool HasAmbiguousSpaces(std::span<const Cell> cells) const {
    const auto is_text = [](const Cell& cell) {
      return !Trim(cell.raw).empty() && !text::LooksNumeric(Trim(cell.raw));
    };
    return layout_.checks_spaces && text::HasSpaceAtEachDelimiter(cells) &&
           std::ranges::any_of(cells.subspan(1), is_text);
  }

  Error TooWide() const {
    return {
        sqlstate::kBadFile,
        Format(
            "it has {}, but the header has {}. The 'delimiter' was taken to be '{}'. If the first "
            "line is not a header, give 'header' = false, or the number of lines to 'skip'.",
            Count(cells_.open_row().size(), "field"), layout_.names.size(),
            Excerpt({&layout_.rules.dialect.delimiter, 1}))};
  }

  void WriteLists(idx_t rows, Vector& lists) {
    dd::ListVector::Reserve(lists, cells_.all().size());
    dd::ListVector::SetListSize(lists, cells_.all().size());
    Vector& items = dd::ListVector::GetChildMutable(lists);
    const TextRules& rules = layout_.rules;
    std::string scratch;
    for (idx_t row = 0, item = 0; row < rows; ++row) {
      FlatVector::GetDataMutable<dd::list_entry_t>(lists)[row] = {item, cells_.Row(row).size()};
      for (const Cell& cell : cells_.Row(row)) {
        std::string_view value = Unescape(cell, rules.dialect, scratch);
        if (rules.Trims(cell)) value = Trim(value);
        FlatVector::GetDataMutable<string_t>(items)[item] =
            dd::StringVector::AddStringOrBlob(items, value.data(), value.size());
        FlatVector::SetNull(items, item++,
                            !cell.is_quoted && (value.empty() || value == rules.null));
      }
    }
  }

  text::Block block_;
  const Layout& layout_;
  text::Tokenizer tokenizer_;
  CellRows cells_;
  std::optional<bool> is_utf8_;
  bool may_have_escapes_ = false;
  size_t last_row_ = SIZE_MAX;  // Where the file's last row starts, if that is in this block.
};

class Csv final : public FileFormat {
 public:
  Csv(const Request& request, std::optional<char> default_delimiter)
      : request_(request),
        encoding_(EncodingOf(request.options)),
        rules_(TextRules::From(request.options)),
        has_header_(FindFlag(request.options, "header")),
        skipped_(FindCount(request.options, "skip").value_or(0)),
        footer_rows_(FindCount(request.options, "footer")) {
    const OptionMap& options = request.options;
    const std::optional<char> delimiter =
        FindText(options, "delimiter") ? FindCharacter(options, "delimiter") : default_delimiter;
    is_delimiter_given_ = delimiter.has_value();
    text::Dialect& dialect = rules_.dialect;
    dialect.delimiter = delimiter.value_or(',');
    dialect.quote = FindText(options, "quote") == ""
                        ? std::nullopt
                        : std::optional(FindCharacter(options, "quote").value_or('"'));
    dialect.escape = FindCharacter(options, "escape").value_or(dialect.quote.value_or('"'));
    if (FindText(options, "comment") != "") dialect.comment = FindCharacter(options, "comment");
    dialect.keeps_stray_quotes = FindFlag(options, "parse_unescaped_quotes").value_or(true);
    const auto clashes = [&](std::optional<char> character) {
      return character &&
             (delimiter ? character == delimiter : std::strchr(",;\t|", *character) != nullptr);
    };
    if (clashes(dialect.quote) || clashes(dialect.comment) ||
        (dialect.quote && (clashes(dialect.escape) || dialect.quote == dialect.comment)))
      Fail(sqlstate::kBadParameter,
           "The 'delimiter', the 'quote' and the 'comment' must be given as three different "
           "characters");
  }

  std::unique_ptr<Reader> Open(const File& file, const ErrorReporter& reporter) const override {
    return std::make_unique<CsvReader>(*this, file, reporter);
  }

 private:
  class CsvReader final : public TextReader {
   public:
    CsvReader(const Csv& csv, const File& file, const ErrorReporter& reporter)
        : TextReader(csv.request_, file, csv.encoding_),
          layout_{.rules = csv.rules_, .has_header = csv.has_header_.value_or(true)},
          footer_rows_(csv.footer_rows_.value_or(0)) {
      if (file.lines_read && footer_rows_ > 0)
        Fail(sqlstate::kBadParameter,
             "a file that grows by 'on_change' = 'append' has no 'footer'");
      const OptionMap& options = csv.request_.options;
      const bool is_trim_given = FindText(options, "trim").has_value();
      const text::CsvLayout found = WithLineNumber(reporter, [&] {
        blocks().SkipLines(csv.skipped_);
        text::CsvLayout layout = text::DetectLayout(blocks().Sample(), csv.rules_.dialect,
                                                    {.has_header = layout_.has_header,
                                                     .is_delimiter_given = csv.is_delimiter_given_,
                                                     .is_trim_given = is_trim_given});
        blocks().Skip(layout.header_bytes);
        return layout;
      });
      const std::vector<table::Field>& provided = csv.request_.provided;
      layout_.names = layout_.has_header ? found.names : table::Names(provided);
      for (const std::string& name : layout_.names)
        layout_.is_provided.push_back(table::FindField(provided, name).has_value());
      TextRules& rules = layout_.rules;
      rules.dialect = found.dialect;
      rules.keeps_quoted_spaces = !is_trim_given;
      using enum text::CsvLayout::Decimal;
      rules.has_ambiguous_points = !rules.separators && found.decimal != kPoint;
      if (!rules.separators && found.decimal == kComma) rules.separators = {',', "."};

      layout_.width = found.is_numeric.size();
      layout_.is_numeric = found.is_numeric;
      for (size_t i = 0; i < std::min(layout_.width, layout_.names.size()); ++i)
        layout_.is_numeric[i] = found.is_numeric[i] && !layout_.is_provided[i];
      layout_.checks_spaces = !is_trim_given && !rules.dialect.trims;
      layout_.checks_backslashes = !FindText(options, "escape") && rules.dialect.quote;
      layout_.checks_last_row = !csv.footer_rows_ && !layout_.names.empty();

      for (const std::string& title : found.titles)
        reporter.Warn("Skipped {} above a header", "line", csv.skipped_ + 1, Excerpt(title));
      if (found.may_have_second_header && !FindText(options, "skip")) {
        reporter.Throw(
            blocks().line() + 1,
            Error(sqlstate::kBadFile,
                  "this row looks like a second header. If it is one, give the number of lines "
                  "above it to 'skip'; if it is data, give the number above the first."));
      }
      if (!csv.has_header_ && !provided.empty() && !found.names.empty() &&
          std::ranges::count(layout_.is_provided, true) == 0) {
        reporter.Warn(
            "Found {} with none of the schema's names", "header", blocks().line(),
            Excerpt(Join(found.names, ", ")) + ". If that is data, give 'header' = false.");
      }
    }

    bool Describe(InferredType& columns) override {
      if (!layout_.has_header && layout_.names.empty())
        columns.Field(kListColumn).See(CsvPart::ListType());
      for (const std::string& name : layout_.names) columns.Field(name);
      return std::ranges::count(layout_.is_provided, false) > 0;
    }

   private:
    // The rows at the end of a block may turn out to be the file's last, so enough rows for a
    // footer are held back for the next block.
    std::optional<text::Block> NextBlock() override {
      const text::Dialect& dialect = layout_.rules.dialect;
      std::optional<text::Block> block = blocks().Next([&](std::string_view text) {
        const size_t kept = text::StartOfLastRows(text, footer_rows_ + 1, dialect.delimiter);
        return text::WholeRecords(kept > 0 || footer_rows_ > 0 ? text.substr(0, kept) : text,
                                  dialect);
      });
      if (block && block->is_last)
        block->size = text::StartOfLastRows(block->text(), footer_rows_, dialect.delimiter);
      return block;
    }
    std::unique_ptr<Part> MakePart(text::Block block) override {
      return std::make_unique<CsvPart>(std::move(block), layout_);
    }

    Layout layout_;
    int64_t footer_rows_;
  };

  Request request_;
  std::string encoding_;
  TextRules rules_;
  std::optional<bool> has_header_;
  int64_t skipped_;
  std::optional<int64_t> footer_rows_;
  bool is_delimiter_given_;
};

}  // namespace

FormatPtr MakeCsv(const Request& request) { return std::make_unique<Csv>(request, std::nullopt); }
FormatPtr MakeTsv(const Request& request) { return std::make_unique<Csv>(request, '\t'); }

}  // namespace tarn::files
