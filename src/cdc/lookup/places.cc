#include "cdc/lookup/places.h"

#include <algorithm>
#include <numeric>

namespace tarn::cdc {
namespace {

void SortByPlace(std::vector<KeyMatch>& rows) {
  // Rows come in key order, which is usually the order of each file. So a counting sort by file
  // leaves little to do.
  std::vector<size_t> ends;
  for (const KeyMatch& row : rows) {
    if (row.place.file >= ends.size()) ends.resize(row.place.file + 1);
    ++ends[row.place.file];
  }
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), size_t{0});
  std::vector<KeyMatch> sorted(rows.size());
  for (const KeyMatch& row : rows) sorted[ends[row.place.file]++] = row;
  const auto position_of = [](const KeyMatch& row) { return row.place.position; };
  for (size_t file = 0, start = 0; file < ends.size(); start = ends[file++]) {
    const auto of_file = std::span(sorted).subspan(start, ends[file] - start);
    if (!std::ranges::is_sorted(of_file, {}, position_of))
      std::ranges::sort(of_file, {}, position_of);
  }
  rows = std::move(sorted);
}

}  // namespace

RowsByFile PositionsByFile(std::vector<KeyMatch>& rows) {
  SortByPlace(rows);
  RowsByFile by_file;
  std::vector<uint64_t> positions;
  for (size_t i = 0; i < rows.size(); ++i) {
    positions.push_back(rows[i].place.position);
    if (i + 1 < rows.size() && rows[i + 1].place.file == rows[i].place.file) continue;
    by_file[rows[i].place.file].Add(positions);
    positions.clear();
  }
  return by_file;
}

}  // namespace tarn::cdc
