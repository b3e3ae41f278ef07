#include "cdc/events/key_ranges.h"

#include <duckdb/common/types/column/column_data_consumer.hpp>
#include <numeric>

#include "base/sort_bytes.h"
#include "engine/duck/query/parallel.h"
#include "engine/duck/types/wide_rows.h"

namespace tarn::cdc {
namespace {

// Does as KeyRanges::Find, for many keys. It compares eight bytes of a key as a number, and takes
// no branch that depends on the key unless those bytes equal a start's.
class RangeFinder {
 public:
  explicit RangeFinder(const KeyRanges& ranges) : ranges_(ranges) {
    const std::string& first = ranges.starts.front();
    prefix_ = {first.begin(), std::ranges::mismatch(first, ranges.starts.back()).in1};
    if (prefix_.size() < sizeof(uint32_t) || ranges.starts.size() == 1) prefix_ = {};
    for (const std::string& start : ranges.starts)
      words_.push_back(BigEndianWord(start, prefix_.size()));
  }

  size_t Find(std::string_view key) const {
    if (!key.starts_with(prefix_)) return ranges_.Find(key);
    const uint64_t word = BigEndianWord(key, prefix_.size());
    size_t index = 0;
    for (size_t left = words_.size(); left > 1; left -= left / 2)
      index += left / 2 & -size_t{words_[index + left / 2 - 1] < word};
    if (words_[index] == word) return ranges_.Find(key);
    return index + size_t{words_[index] < word};
  }

 private:
  const KeyRanges& ranges_;
  std::string_view prefix_;  // What all the starts begin with.
  std::vector<uint64_t> words_;
};

}  // namespace

std::vector<std::string> ChooseStarts(const dd::ColumnDataCollection& events, size_t key_column,
                                      size_t count) {
  if (count <= 1) return {};
  constexpr size_t kSamplesPerRange = 512;
  // Reading every chunk of rows that have spilled would take as long as splitting them.
  constexpr size_t kChunksPerRange = 32;
  const idx_t chunk_stride = events.ChunkCount() / (count * kChunksPerRange) + 1;
  // The stride is odd, so that the sample does not fall in step with pairs of events.
  const idx_t stride = events.Count() / chunk_stride / (count * kSamplesPerRange) | 1;
  std::vector<std::string> sample;
  dd::ColumnDataScanState scan;
  events.InitializeScan(scan, {key_column});
  DataChunk chunk;
  events.InitializeScanChunk(scan, chunk);
  idx_t row = 0;
  idx_t chunk_index = 0;
  idx_t segment_index = 0;
  idx_t first_row = 0;
  for (idx_t i = 0; events.NextScanIndex(scan, chunk_index, segment_index, first_row); ++i) {
    if (i % chunk_stride != 0) continue;
    chunk.Reset();
    dd::ChunkManagementState pins;
    events.GetSegments()[segment_index]->ReadChunk(chunk_index, pins, chunk, scan.column_ids);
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
  for (size_t i = 0; i < count; ++i)
    ranges.events.push_back(std::make_unique<dd::ColumnDataCollection>(context, events->Types()));

  const RangeFinder finder(ranges);
  std::vector<std::mutex> locks(count);
  dd::vector<dd::column_t> columns(events->ColumnCount());
  std::iota(columns.begin(), columns.end(), 0);
  // The consumer frees the rows that it has given, which would otherwise spill a second time.
  dd::ColumnDataConsumer consumer(*events, columns);
  consumer.InitializeScan();
  duck::ParallelFor(context, duck::ThreadCount(context), [&](size_t thread) {
    dd::ColumnDataConsumerScanState scan;
    DataChunk chunk;
    events->InitializeScanChunk(chunk);
    DataChunk part;
    part.InitializeEmpty(events->Types());
    std::vector<std::vector<dd::sel_t>> rows(count);
    for (; consumer.AssignChunk(scan); consumer.FinishChunk(scan)) {
      if (context.IsInterrupted()) throw dd::InterruptException();
      chunk.Reset();
      consumer.ScanChunk(scan, chunk);
      const auto* keys = FlatVector::GetData<string_t>(chunk.data[key_column]);
      for (idx_t row = 0; row < chunk.size(); ++row)
        rows[finder.Find(View(keys[row]))].push_back(row);
      for (size_t i = 0; i < count; ++i) {
        // Each thread starts at another range, so that threads do not queue for one lock.
        const size_t range = (i + thread * count / duck::ThreadCount(context)) % count;
        if (rows[range].empty()) continue;
        part.Slice(chunk, SelectionVector(rows[range].data(), rows[range].size()),
                   rows[range].size());
        const std::scoped_lock lock(locks[range]);
        duck::AppendInSmallChunks(context, part, *ranges.events[range]);
        rows[range].clear();
      }
    }
  });
  return ranges;
}

}  // namespace tarn::cdc
