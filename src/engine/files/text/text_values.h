#pragma once

#include "base/options.h"
#include "encoding/text/csv.h"
#include "encoding/text/local_numbers.h"
#include "engine/files/inference/inferred_type.h"
#include "engine/files/scan/batch.h"

// The standard conversions from text, and the types that text suggests.
namespace tarn::files {

// How one file spells its values.
struct TextRules {
  static TextRules From(const OptionMap& options);

  bool Trims(const text::Cell& cell) const {
    return dialect.trims && !(cell.is_quoted && keeps_quoted_spaces);
  }

  text::Dialect dialect;
  bool keeps_quoted_spaces = false;
  std::optional<std::string> null;
  bool is_from_options = false;  // as in CSV and logs, so that advice may name those options
  std::optional<text::Separators> separators;  // unless numbers are plain
  bool doubts_points = false;                  // 1.234 may be a thousand and more
};

// The cells of the rows of a batch.
class Cells {
 public:
  std::vector<text::Cell>& all() { return cells_; }
  // Those added since the last row ended.
  std::span<const text::Cell> open_row() const { return std::span(cells_).subspan(starts_.back()); }
  void EndRow() { starts_.push_back(cells_.size()); }
  void DropRow() { cells_.resize(starts_.back()); }
  void Clear() {
    cells_.clear();
    starts_.resize(1);
  }

  std::span<const text::Cell> Row(idx_t row) const {
    return {cells_.data() + starts_[row], starts_[row + 1] - starts_[row]};
  }

 private:
  std::vector<text::Cell> cells_;
  std::vector<size_t> starts_ = {0};
};

// Converts one value.
void WriteCell(Batch& batch, size_t column, idx_t row, const text::Cell& cell,
               const TextRules& rules);

// Converts the cell at `position` of each row. Strings go on pointing into `bytes`.
void WriteCells(Batch& batch, size_t column, const Cells& cells, size_t position,
                const TextRules& rules, const std::shared_ptr<char[]>& bytes);

// Notes a string that is no number, and may be a date. Gives its kinds.
int ObserveString(std::string_view text, InferredType& shape);
void ObserveCell(const text::Cell& cell, const TextRules& rules, int64_t line, InferredType& shape);

// Gives a column of text another type where its values call for one, or else a warning if it stays
// text for want of an option. `is_whole` says that the files are text, and that no others will
// follow them into the same column.
std::optional<std::string> RefineText(const InferredType& seen, bool is_whole, Column& column);

}  // namespace tarn::files
