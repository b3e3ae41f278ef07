#pragma once

#include "base/options.h"
#include "encoding/text/csv.h"
#include "encoding/text/local_numbers.h"
#include "engine/files/inference/inferred_type.h"
#include "engine/files/scan/batch.h"

// Converts text to typed values, and infers types from text.
namespace tarn::files {

// How one file writes its values: its quoting, its text for null and its number separators.
struct TextRules {
  static TextRules From(const OptionMap& options);

  bool Trims(const text::Cell& cell) const {
    return dialect.trims && !(cell.is_quoted && keeps_quoted_spaces);
  }

  text::Dialect dialect;
  bool keeps_quoted_spaces = false;
  std::optional<std::string> null;
  // True for CSV and logs, whose errors may then advise options such as 'null'.
  bool is_from_options = false;
  std::optional<text::Separators> separators;  // Unset if numbers are plain.
  bool has_ambiguous_points = false;           // The point in 1.234 may separate thousands.
};

// The text cells of a batch's rows, in one array. Rows may differ in length.
class CellRows {
 public:
  std::vector<text::Cell>& all() { return cells_; }
  // The cells that were added since the last row ended.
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

// Converts one cell into `row` of the batch's `column`, and reports a bad value to the batch.
void WriteCell(RowBatch& batch, size_t column, idx_t row, const text::Cell& cell,
               const TextRules& rules);

// Converts the cell at `position` of every row into the batch's `column`. Strings are not copied,
// so the vector keeps `bytes` alive.
void WriteCells(RowBatch& batch, size_t column, const CellRows& cells, size_t position,
                const TextRules& rules, const std::shared_ptr<char[]>& bytes);

// For schema inference: records a string that is not a number, but may be a date. Returns the
// string's kinds.
int ObserveString(std::string_view text, InferredType& inferred);
// For schema inference: records a cell, which may be of any kind.
void ObserveCell(const text::Cell& cell, const TextRules& rules, int64_t line,
                 InferredType& inferred);

// Gives a column that was inferred as text a better type, if its values call for that. Returns a
// warning instead if the column stays text only because an option is missing. `is_all_input` says
// that the files are text, and that no later files will be read into the same column.
std::optional<std::string> RefineText(const InferredType& seen, bool is_all_input,
                                      ScanColumn& column);

}  // namespace tarn::files
