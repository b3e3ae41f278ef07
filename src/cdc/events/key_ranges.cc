#include "cdc/events/key_ranges.h"

#include "engine/duck/query/parallel.h"

namespace tarn::cdc {

std::vector<std::string> ChooseStarts(const dd::ColumnDataCollection& events, size_t key_column,
                                      size_t count) {
  if (count <= 1) return {};
  constexpr size_t kSamplesPerRange = 512;
  // The stride is odd, so that the sample does not fall in step with pairs of events.
  const idx_t stride = events.Count() / (count * kSamplesPerRange) | 1;
  std::vector<std::string> sample;
  idx_t row = 0;
  for (const DataChunk& chunk : events.Chunks({key_column})) {
    const auto* keys = FlatVector::GetData<string_t>(chunk.data[0]);
    for (; row < chunk.size(); row += stride) sample.emplace_back(View(keys[row]));
    row -= chunk.size();
  }
  std::ranges::sort(sample);
  std::vector<std::string> starts;
  for (size_t i = 1; i < count; ++i) {
    const std::string& key = sample[i * sample.size() / count];
    if (key != (starts.empty() ? sample.front() : starts.back())) starts.push_back(key);
  }
  return starts;
}

size_t KeyRanges::Find(std::string_view key) const {
  return std::upper_bound(starts.begin(), starts.end(), key) - starts.begin();
}

KeyRanges SplitByKey(ClientContext& context, Events events, size_t key_column, size_t count) {
  KeyRanges ranges{.starts = ChooseStarts(*events, key_column, count)};
  if (ranges.starts.empty()) {
    ranges.events.push_back(std::move(events));
    return ranges;
  }
  count = ranges.starts.size() + 1;
  for (size_t i = 0; i < count; ++i) {
    ranges.events.push_back(std::make_unique<dd::ColumnDataCollection>(context, events->Types()));
  }

  std::vector<std::mutex> locks(count);
  dd::ColumnDataParallelScanState scan;
  events->InitializeScan(scan);
  duck::ParallelFor(context, duck::ThreadCount(context), [&](size_t thread) {
    dd::ColumnDataLocalScanState local;
    DataChunk chunk;
    events->InitializeScanChunk(chunk);
    std::vector<std::vector<dd::sel_t>> rows(count);
    while (events->Scan(scan, local, chunk)) {
      const auto* keys = FlatVector::GetData<string_t>(chunk.data[key_column]);
      for (idx_t row = 0; row < chunk.size(); ++row)
        rows[ranges.Find(View(keys[row]))].push_back(row);
      for (size_t i = 0; i < count; ++i) {
        // Each thread starts at another range, so that threads do not queue for one lock.
        const size_t range = (i + thread) % count;
        if (rows[range].empty()) continue;
        DataChunk part;
        part.InitializeEmpty(events->Types());
        part.Slice(chunk, SelectionVector(rows[range].data(), rows[range].size()),
                   rows[range].size());
        const std::scoped_lock lock(locks[range]);
        ranges.events[range]->Append(part);
        rows[range].clear();
      }
    }
  });
  return ranges;
}

}  // namespace tarn::cdc
