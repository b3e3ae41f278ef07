// Lines that a regular expression splits.

#include <re2/re2.h>

#include "base/text.h"
#include "engine/files/formats.h"
#include "engine/files/text/text_reader.h"
#include "engine/files/text/text_values.h"

namespace tarn::files {
namespace {

constexpr const char* kRaw = "_raw";
constexpr const char* kUnmatched = "_unmatched_rows";
constexpr int64_t kUsualMostUnmatched = 10;

RE2::Options Quiet() {
  RE2::Options options;
  options.set_log_errors(false);
  return options;
}

struct Pattern {
  explicit Pattern(const Request& request)
      : regex(FindText(request.options, "regex").value_or("(.*)"), Quiet()),
        rules(TextRules::From(request.options)),
        names(table::Names(request.provided)),
        most_unmatched(FindCount(request.options, "max_errors").value_or(kUsualMostUnmatched)) {
    if (!regex.ok())
      Fail(sqlstate::kBadParameter, "The 'regex' is not valid: {}", Excerpt(regex.error()));
    const size_t groups = regex.NumberOfCapturingGroups();
    provided = std::min(names.size(), groups);
    names.resize(provided);
    for (size_t i = provided; i < groups; ++i) {
      const auto own = regex.CapturingGroupNames().find(static_cast<int>(i) + 1);
      const std::string name =
          own != regex.CapturingGroupNames().end() ? own->second : Format("field_{}", i);
      if (FindName(names, name))
        Fail(sqlstate::kDuplicateColumn,
             "Group {} of the 'regex' is called '{}', as an earlier column is", i + 1, name);
      names.push_back(name);
    }
  }

  RE2 regex;
  TextRules rules;
  std::vector<std::string> names;  // of the groups
  size_t provided = 0;
  int64_t most_unmatched;
};

class LogPart final : public Part {
 public:
  LogPart(text::Block block, const Pattern& pattern, std::atomic<int64_t>& unmatched)
      : block_(std::move(block)),
        lines_(block_),
        pattern_(pattern),
        unmatched_(unmatched),
        groups_(pattern.names.size() + 1) {}

  void Observe(InferredType& columns, const Faults&) override {
    while (const auto line = lines_.Next()) {
      if (!Match(*line)) continue;
      for (size_t i = pattern_.provided; i < pattern_.names.size(); ++i)
        ObserveCell({groups_[i + 1]}, pattern_.rules, lines_.number(),
                    columns.Field(pattern_.names[i]));
    }
  }

  // A row's cells are its line, that again if it did not match, and the groups.
  bool Read(Batch& batch) override {
    const bool keeps_unmatched = std::ranges::any_of(batch.columns(), [](const Column& column) {
      return column.is_readers && column.field.name == kUnmatched;
    });
    cells_.Clear();
    for (std::optional<std::string_view> line; !batch.is_full() && (line = lines_.Next());) {
      if (!IsUtf8(*line)) {
        batch.Reject(lines_.number(), *line, text::NotUtf8(*line));
        continue;
      }
      const bool matches = Match(*line);
      if (!matches && !keeps_unmatched) {
        PassOver(*line, batch);
        continue;
      }
      const idx_t row = batch.Add(lines_.number(), *line);
      cells_.all().insert(cells_.all().end(),
                          {{*line, true}, {matches ? std::string_view() : *line, !matches}});
      if (!matches) batch.Exempt(row);
      for (size_t i = 1; matches && i < groups_.size(); ++i)
        cells_.all().push_back({groups_[i], groups_[i].empty() && groups_[i].data() != nullptr});
      cells_.EndRow();
    }
    for (size_t i = 0; i < batch.columns().size(); ++i) {
      const Column& column = batch.columns()[i];
      if (column.is_readers) {
        WriteCells(batch, i, cells_, column.field.name == kRaw ? 0 : 1, {}, block_.bytes);
      } else if (const auto group = FindName(pattern_.names, column.field.name)) {
        WriteCells(batch, i, cells_, *group + 2, pattern_.rules, block_.bytes);
      } else {
        batch.Lack(i);
      }
    }
    return batch.is_full();
  }

 private:
  bool Match(std::string_view line) {
    return pattern_.regex.Match(line, 0, line.size(), RE2::ANCHOR_BOTH, groups_.data(),
                                static_cast<int>(groups_.size()));
  }

  void PassOver(std::string_view line, const Faults& faults) {
    if (faults.quarantines())
      return faults.Reject(lines_.number(), line,
                           Error(sqlstate::kBadFile, "the line does not match the 'regex'"));
    faults.Note("Lines that did not match the 'regex'", lines_.number(), Excerpt(line), true);
    if (++unmatched_ <= pattern_.most_unmatched) return;
    faults.Throw(
        lines_.number(),
        Error(sqlstate::kBadFile, Format("more lines than 'max_errors', {}, do not match the "
                                         "'regex'. Select {} to see them all: {}",
                                         pattern_.most_unmatched, kUnmatched, Excerpt(line))));
  }

  text::Block block_;
  text::Lines lines_;
  const Pattern& pattern_;
  std::atomic<int64_t>& unmatched_;
  std::vector<std::string_view> groups_;
  Cells cells_;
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

class Log final : public FileFormat {
 public:
  explicit Log(const Request& request)
      : request_(request), encoding_(EncodingOf(request.options)), pattern_(request) {}

  std::unique_ptr<Reader> Open(const File& file, const Faults&) const override {
    return std::make_unique<LogReader>(request_, file, encoding_, pattern_);
  }
  std::vector<table::Field> Hidden(std::span<const Column>) override {
    return {{0, kRaw, {table::TypeId::kString}}, {0, kUnmatched, {table::TypeId::kString}}};
  }

 private:
  Request request_;
  std::string encoding_;
  Pattern pattern_;
};

}  // namespace

FormatPtr MakeLog(const Request& request) { return std::make_unique<Log>(request); }

}  // namespace tarn::files
