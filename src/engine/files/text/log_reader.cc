// The log format, in which a regular expression splits each line into columns.

#include <re2/re2.h>

#include "base/text.h"
#include "engine/files/formats.h"
#include "engine/files/text/text_reader.h"
#include "engine/files/text/text_values.h"

namespace tarn::files {
namespace {

constexpr const char* kRaw = "_raw";
constexpr const char* kUnmatched = "_unmatched_rows";
constexpr int64_t kDefaultMaxUnmatched = 10;

RE2::Options Quiet() {
  RE2::Options options;
  options.set_log_errors(false);
  return options;
}

// The regular expression and the options, which all of a query's files share.
struct Pattern {
  explicit Pattern(const Request& request)
      : regex(FindText(request.options, "regex").value_or("(.*)"), Quiet()),
        rules(TextRules::From(request.options)),
        names(table::Names(request.provided)),
        max_unmatched(FindCount(request.options, "max_errors").value_or(kDefaultMaxUnmatched)) {
    if (!regex.ok())
      Fail(sqlstate::kBadParameter, "The 'regex' is not valid: {}", Excerpt(regex.error()));
    const size_t groups = regex.NumberOfCapturingGroups();
    provided = std::min(names.size(), groups);
    names.resize(provided);
    for (size_t i = provided; i < groups; ++i) {
      const auto named = regex.CapturingGroupNames().find(static_cast<int>(i) + 1);
      const std::string name =
          named != regex.CapturingGroupNames().end() ? named->second : Format("field_{}", i);
      if (FindName(names, name))
        Fail(sqlstate::kDuplicateColumn,
             "Group {} of the 'regex' is called '{}', as an earlier column is", i + 1, name);
      names.push_back(name);
    }
  }

  RE2 regex;
  TextRules rules;
  std::vector<std::string> names;  // The column of each group.
  size_t provided = 0;             // How many of those names come from the provided schema.
  int64_t max_unmatched;
};

class LogPart final : public Part {
 public:
  LogPart(text::Block block, const Pattern& pattern, std::atomic<int64_t>& unmatched)
      : block_(std::move(block)),
        lines_(block_),
        pattern_(pattern),
        unmatched_(unmatched),
        groups_(pattern.names.size() + 1) {}

  void Observe(InferredType& columns, const ErrorReporter&) override {
    while (const auto line = lines_.Next()) {
      if (!Match(*line)) continue;
      for (size_t i = pattern_.provided; i < pattern_.names.size(); ++i)
        ObserveCell({groups_[i + 1]}, pattern_.rules, lines_.number(),
                    columns.Field(pattern_.names[i]));
    }
  }

  // A row's cells are the line (for _raw), the line again if it did not match (for
  // _unmatched_rows), and then the groups.
  bool Read(RowBatch& batch) override {
    const bool keeps_unmatched = std::ranges::any_of(batch.columns(), [](const ScanColumn& column) {
      return column.is_from_format && column.field.name == kUnmatched;
    });
    cells_.Clear();
    for (std::optional<std::string_view> line; !batch.is_full() && (line = lines_.Next());) {
      if (!IsUtf8(*line)) {
        batch.Reject(lines_.number(), *line, text::NotUtf8(*line));
        continue;
      }
      const bool matches = Match(*line);
      if (!matches && !keeps_unmatched) {
        SkipUnmatched(*line, batch);
        continue;
      }
      const idx_t row = batch.Add(lines_.number(), *line);
      cells_.all().insert(cells_.all().end(),
                          {{.raw = *line, .is_quoted = true},
                           {.raw = matches ? std::string_view() : *line, .is_quoted = !matches}});
      if (!matches) batch.ExemptFromNotNull(row);
      for (size_t i = 1; matches && i < groups_.size(); ++i)
        cells_.all().push_back(
            {.raw = groups_[i], .is_quoted = groups_[i].empty() && groups_[i].data() != nullptr});
      cells_.EndRow();
    }
    for (size_t i = 0; i < batch.columns().size(); ++i) {
      const ScanColumn& column = batch.columns()[i];
      if (column.is_from_format) {
        WriteCells(batch, i, cells_, column.field.name == kRaw ? 0 : 1, {}, block_.bytes);
      } else if (const auto group = FindName(pattern_.names, column.field.name)) {
        WriteCells(batch, i, cells_, *group + 2, pattern_.rules, block_.bytes);
      } else {
        batch.SetMissing(i);
      }
    }
    return batch.is_full();
  }

 private:
  bool Match(std::string_view line) {
    return pattern_.regex.Match(line, 0, line.size(), RE2::ANCHOR_BOTH, groups_.data(),
                                static_cast<int>(groups_.size()));
  }

  void SkipUnmatched(std::string_view line, const ErrorReporter& reporter) {
    if (reporter.quarantines())
      return reporter.Reject(lines_.number(), line,
                             Error(sqlstate::kBadFile, "the line does not match the 'regex'"));
    reporter.Warn("Skipped {} that did not match the 'regex'", "line", lines_.number(),
                  Excerpt(line), /*is_loss=*/true);
    if (++unmatched_ <= pattern_.max_unmatched) return;
    reporter.Throw(
        lines_.number(),
        Error(sqlstate::kBadFile, Format("more lines than 'max_errors', {}, do not match the "
                                         "'regex'. Select {} to see them all: {}",
                                         pattern_.max_unmatched, kUnmatched, Excerpt(line))));
  }

  text::Block block_;
  text::Lines lines_;
  const Pattern& pattern_;
  std::atomic<int64_t>& unmatched_;
  std::vector<std::string_view> groups_;
  CellRows cells_;
};

class LogReader final : public TextReader {
 public:
  LogReader(const Request& request, const File& file, const std::string& encoding,
            const Pattern& pattern)
      : TextReader(request, file, encoding), pattern_(pattern) {
    blocks().SkipLines(FindCount(request.options, "skip").value_or(0));
  }

  bool Describe(InferredType& columns) override {
    for (const std::string& name : pattern_.names) columns.Field(name);
    return pattern_.provided < pattern_.names.size();
  }

 private:
  std::optional<text::Block> NextBlock() override {
    return blocks().Next([&](std::string_view text) { return blocks().WholeLines(text); });
  }
  std::unique_ptr<Part> MakePart(text::Block block) override {
    return std::make_unique<LogPart>(std::move(block), pattern_, unmatched_);
  }

  const Pattern& pattern_;
  std::atomic<int64_t> unmatched_ = 0;
};

class LogFormat final : public FileFormat {
 public:
  explicit LogFormat(const Request& request)
      : request_(request), encoding_(EncodingOf(request.options)), pattern_(request) {}

  std::unique_ptr<Reader> Open(const File& file, const ErrorReporter&) const override {
    return std::make_unique<LogReader>(request_, file, encoding_, pattern_);
  }
  std::vector<table::Field> HiddenColumns(std::span<const ScanColumn>) override {
    return {{0, kRaw, {table::TypeId::kString}}, {0, kUnmatched, {table::TypeId::kString}}};
  }

 private:
  Request request_;
  std::string encoding_;
  Pattern pattern_;
};

}  // namespace

FormatPtr MakeLog(const Request& request) { return std::make_unique<LogFormat>(request); }

}  // namespace tarn::files
