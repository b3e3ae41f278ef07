#include "cdc/index/segment.h"

#include "base/ids.h"
#include "base/sort_bytes.h"

namespace tarn::cdc {
namespace {

// A position in one page, during a merge.
class PageCursor {
 public:
  PageCursor(const MergeInput& input, size_t page)
      : new_numbers_(input.new_numbers), page_(Read(*input.segment, page)) {
    page_.AppendKey(0, key_);
  }

  const std::string& key() const { return key_; }

  // Writes the key at the cursor, and moves on. Returns false at the end of the page.
  bool CopyTo(SegmentWriter::Run& out) {
    RowPlace place = page_.PlaceAt(index_);
    place.file = new_numbers_.at(place.file);
    if (place.file != kDroppedFile) out.Add(key_, place);
    if (++index_ == page_.size()) return false;
    key_.clear();
    page_.AppendKey(index_, key_);
    return true;
  }

 private:
  std::string_view Read(const OpenSegment& segment, size_t page) {
    std::atomic<int64_t> no_room = 0;
    return segment.loaded->Page(*segment.bytes, page, segment.loaded->pages[page].ref, no_room,
                                scratch_);
  }

  const std::vector<uint32_t>& new_numbers_;
  std::string scratch_;
  KeyPage page_;
  size_t index_ = 0;
  std::string key_;
};

// Returns the first element of [first, last) of which `is_before` is false, in a time that grows
// only with that element's distance from `first`.
template <typename Iterator, typename Predicate>
Iterator Gallop(Iterator first, Iterator last, const Predicate& is_before) {
  std::ptrdiff_t step = 1;
  for (; step < last - first && is_before(first[step - 1]); step *= 2) first += step;
  return std::partition_point(first, first + std::min(step, last - first), is_before);
}

}  // namespace

Segment::Segment(const std::string& footer) {
  Deserializer in(footer);
  in(files, pages);
  ExpectPages(pages.size(), footer.size());
}

bool Segment::IsSearchable() const {
  return std::ranges::adjacent_find(pages, [](const SegmentPage& page, const SegmentPage& next) {
           return page.last_key > next.first_key;
         }) == pages.end();
}

void FindInSegment(const OpenSegment& segment, std::span<const KeyProbe> probes,
                   std::atomic<int64_t>& room_bytes, const VisitMatches& visit) {
  const std::vector<SegmentPage>& pages = segment.loaded->pages;
  std::string scratch;
  std::vector<KeyMatch> matches;
  auto page = pages.begin();
  for (auto probe = probes.begin(); probe != probes.end();) {
    page =
        Gallop(page, pages.end(), [&](const SegmentPage& p) { return p.last_key < probe->from; });
    if (page == pages.end()) return;
    const std::string_view first_key = page->first_key;
    probe = Gallop(probe, probes.end(), [&](const KeyProbe& p) {
      return p.prefix() < first_key.substr(0, p.prefix_bytes);
    });
    const auto end =
        Gallop(probe, probes.end(), [&](const KeyProbe& p) { return p.from <= page->last_key; });
    if (end == probe) continue;
    segment.loaded->Prefetch(page - pages.begin() + 1);
    KeyPage(
        segment.loaded->Page(*segment.bytes, page - pages.begin(), page->ref, room_bytes, scratch))
        .Find({probe, end}, probe - probes.begin(), matches);
    if (!matches.empty()) visit(matches);
    matches.clear();
    // The last probe's matches may go on in the next page.
    probe = end - 1;
    ++page;
  }
}

void SegmentWriter::Run::Add(std::string_view key, const RowPlace& place) {
  // A run holds a whole row group, unless the keys are long.
  constexpr size_t kMaxKeys = size_t{1} << 17;
  constexpr size_t kMaxBytes = size_t{8} << 20;
  if (places_.size() == kMaxKeys || bytes_.size() >= kMaxBytes) Flush();
  bytes_ += key;
  ends_.push_back(bytes_.size());
  places_.push_back(place);
}

void SegmentWriter::Run::Flush() {
  std::vector<std::string_view> keys(ends_.size());
  for (size_t i = 0, start = 0; i < keys.size(); start = ends_[i++])
    keys[i] = {bytes_.data() + start, ends_[i] - start};
  if (!std::ranges::is_sorted(keys)) {
    const std::vector<std::string_view> unsorted = keys;
    const std::vector<RowPlace> places = places_;
    const std::vector<uint32_t> order = SortedOrder(unsorted);
    for (size_t i = 0; i < order.size(); ++i) {
      keys[i] = unsorted[order[i]];
      places_[i] = places[order[i]];
    }
  }
  for (size_t first = 0; first < keys.size();) {
    // A page is read whole for one key, so it has as many keys as fit in about this size.
    constexpr size_t kPageBytes = size_t{16} << 10;
    constexpr size_t kMinKeys = 64;
    const size_t count = std::min(keys_per_page_, keys.size() - first);
    const std::string page = EncodeKeyPage(std::span(keys).subspan(first, count),
                                           std::span(places_).subspan(first, count));
    SegmentPage written{.ref = writer_.file_->AddPage(page),
                        .first_key = std::string(keys[first]),
                        .last_key = std::string(keys[first + count - 1])};
    if (count == keys_per_page_)
      keys_per_page_ = std::clamp(count * kPageBytes / page.size(), kMinKeys, kPageBytes);
    first += count;
    const std::scoped_lock lock(writer_.mutex_);
    writer_.pages_.push_back(std::move(written));
  }
  bytes_.clear();
  ends_.clear();
  places_.clear();
}

std::optional<OpenSegment> SegmentWriter::Publish(const std::string& kind,
                                                  const std::vector<std::string>& files) {
  std::ranges::sort(
      pages_, {}, [](const SegmentPage& page) { return std::tie(page.first_key, page.last_key); });
  const std::string name = Format("{}-{}", kind, RandomUuid());
  if (!file_->Publish(name, cache_.signature(), Serialize(files, pages_))) return std::nullopt;
  return cache_.Open<Segment>(name);
}

void MergeSegments(ClientContext& context, std::span<const MergeInput> inputs, SegmentWriter& out) {
  // Each page is a sorted run, which is read only when the merge reaches its first key.
  std::vector<std::tuple<std::string_view, const MergeInput*, size_t>> waiting;
  for (const MergeInput& input : inputs) {
    const std::vector<SegmentPage>& pages = input.segment->loaded->pages;
    for (size_t i = 0; i < pages.size(); ++i) waiting.emplace_back(pages[i].first_key, &input, i);
  }
  std::ranges::sort(waiting, std::greater());
  std::vector<std::unique_ptr<PageCursor>> heap;
  const auto key_of = [](const auto& cursor) -> const std::string& { return cursor->key(); };
  SegmentWriter::Run run(out);
  while (!waiting.empty() || !heap.empty()) {
    if (!waiting.empty() && (heap.empty() || std::get<0>(waiting.back()) <= heap[0]->key())) {
      if (context.IsInterrupted()) throw dd::InterruptException();
      const auto [key, input, page] = waiting.back();
      waiting.pop_back();
      heap.push_back(std::make_unique<PageCursor>(*input, page));
    } else {
      std::ranges::pop_heap(heap, std::greater(), key_of);
      if (!heap.back()->CopyTo(run)) {
        heap.pop_back();
        continue;
      }
    }
    std::ranges::push_heap(heap, std::greater(), key_of);
  }
  run.Flush();
}

}  // namespace tarn::cdc
