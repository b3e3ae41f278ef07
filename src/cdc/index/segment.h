#pragma once

#include "cdc/index/key_page.h"
#include "engine/cache/table_cache.h"

// A segment is one file of a key index. It has the sorted keys of all the rows of some of a table's
// files, and never changes.
namespace tarn::cdc {

// One page of a segment, and the keys at the page's ends.
struct SegmentPage {
  engine::PageRef ref;
  std::string first_key;
  std::string last_key;
};
TARN_SERIALIZABLE(SegmentPage, ref, first_key, last_key)

// A segment's footer.
struct Segment final : engine::LoadedFile {
  explicit Segment(const std::string& footer);

  // Whether no page's keys reach into the next page's. Only such a segment can be searched, and
  // merging gives one.
  bool IsSearchable() const;

  std::vector<std::string> files;  // The CacheIdentity of each RowPlace::file.
  std::vector<SegmentPage> pages;  // In the order of their first keys.
};

using OpenSegment = engine::TableCache::File<Segment>;

// Receives some matches, which it may change.
using VisitMatches = std::function<void(std::vector<KeyMatch>&)>;

// Visits the matches of `probes`, a few at a time. The probes must be sorted, and have different
// prefixes. Throws CacheMiss if the segment is damaged. Thread-safe.
void FindInSegment(const OpenSegment& segment, std::span<const KeyProbe> probes,
                   std::atomic<int64_t>& room_bytes, const VisitMatches& visit);

// Writes a segment. Many threads may add keys at once, each through its own Run.
class SegmentWriter {
 public:
  // Collects keys in any order, and writes them as sorted pages.
  class Run {
   public:
    explicit Run(SegmentWriter& writer) : writer_(writer) {}

    void Add(std::string_view key, const RowPlace& place);
    // Keys that are not flushed are lost.
    void Flush();

   private:
    SegmentWriter& writer_;
    std::string bytes_;  // The keys, end to end.
    std::vector<size_t> ends_;
    std::vector<RowPlace> places_;
    size_t keys_per_page_ = 1'024;
  };

  explicit SegmentWriter(engine::TableCache& cache) : cache_(cache), file_(cache.Create()) {}

  // Returns nothing if the segment could not be written.
  std::optional<OpenSegment> Publish(const std::string& kind,
                                     const std::vector<std::string>& files);

 private:
  engine::TableCache& cache_;
  std::unique_ptr<engine::PageWriter> file_;
  std::mutex mutex_;
  std::vector<SegmentPage> pages_;
};

// A segment to merge, and the new number of each of its files, or kDroppedFile.
struct MergeInput {
  const OpenSegment* segment;
  std::vector<uint32_t> new_numbers;
};
constexpr uint32_t kDroppedFile = UINT32_MAX;

// Writes the keys of `inputs` in order. Throws CacheMiss if an input is damaged.
void MergeSegments(ClientContext& context, std::span<const MergeInput> inputs, SegmentWriter& out);

}  // namespace tarn::cdc
