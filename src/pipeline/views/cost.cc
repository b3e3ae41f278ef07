#include "pipeline/views/cost.h"

namespace tarn::pipeline {
namespace {

constexpr int64_t kSmallInputRows = 100'000;
constexpr double kMaxChangedShare = 0.4;
// After this many full refreshes by choice, an incremental one is measured again.
constexpr int64_t kRefreshesPerTrial = 20;

double Share(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

}  // namespace

Workload Workload::Of(const BoundView& view, std::span<const InputChange> changes) {
  Workload work;
  double largest_share = 0;
  for (size_t i = 0; i < view.scans.size(); ++i) {
    const auto& source = view.scans[i].spec->source.value();
    const int64_t rows =
        source.version != nullptr ? source.table->Measure(*source.version).rows : 0;
    const int64_t changed = i < changes.size() ? changes[i].CountRows() : 0;
    work.input_rows += rows;
    work.changed_rows += changed;
    largest_share = std::max(largest_share, Share(changed, rows));
  }
  // In a join, a few rows of a small table can reach all the rows of a large one.
  work.changed_share = view.has_join ? largest_share : Share(work.changed_rows, work.input_rows);
  return work;
}

bool Workload::is_small() const { return input_rows + changed_rows < kSmallInputRows; }

std::optional<std::string> WhyFullIsCheaper(const Workload& work, const ViewState& state) {
  if (work.is_small()) return std::nullopt;
  if (work.changed_share > kMaxChangedShare) return "A large part of an input has changed.";
  if (!state.full || !state.incremental || state.full_by_choice >= kRefreshesPerTrial ||
      work.changed_rows < state.incremental->rows / 2)
    return std::nullopt;
  const double full_ms =
      static_cast<double>(state.full->elapsed_ms) * Share(work.input_rows, state.full->rows);
  if (static_cast<double>(state.incremental->elapsed_ms) <= full_ms) return std::nullopt;
  return Format("The last incremental refresh took {} ms, and a full one takes about {:.0f} ms.",
                state.incremental->elapsed_ms, full_ms);
}

}  // namespace tarn::pipeline
