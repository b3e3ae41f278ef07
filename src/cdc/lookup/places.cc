#include "cdc/lookup/places.h"

#include <algorithm>
#include <numeric>

namespace tarn::cdc {
namespace {

void SortByFile(std::vector<KeyMatch>& rows) {
  // The sort is stable, so each file's rows stay in key order, which is mostly their order there.
  std::vector<size_t> ends;
  for (const KeyMatch& row : rows) {
    if (row.place.file >= ends.size()) ends.resize(row.place.file + 1);
    ++ends[row.place.file];
  }
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), size_t{0});
  std::vector<KeyMatch> sorted(rows.size());
  for (const KeyMatch& row : rows) sorted[ends[row.place.file]++] = row;
  rows = std::move(sorted);
}

}  // namespace

RowsByFile PositionsByFile(std::vector<KeyMatch>& rows) {
  SortByFile(rows);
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
