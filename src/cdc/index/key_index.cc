#include "cdc/index/key_index.h"

#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/scan.h"

namespace tarn::cdc {
namespace {

// Writes a segment from rows of IndexedBy::Columns and PlaceColumns.
class SegmentSink final : public duck::Sink {
 public:
  SegmentSink(const IndexedBy& by, SegmentWriter& writer) : by_(by), writer_(writer) {}

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Collector>(*this); }
  // The arrivals show where a row group ends.
  Order order() const override { return Order::kArrival; }

 private:
  class Collector final : public Local {
   public:
    explicit Collector(const SegmentSink& sink) : by_(sink.by_), run_(sink.writer_) {}

    void Consume(DataChunk& rows, duck::Arrival first) override {
      // Tarn writes each row group as one range of keys, so its pages usually need no merging.
      if (std::exchange(row_group_, first.batch) != first.batch) run_.Flush();
      by_.Encode(rows, keys_);
      const PlaceColumns places(rows);
      for (idx_t row = 0; row < keys_.size(); ++row) {
        if (!keys_[row].has_null) run_.Add(keys_[row].bytes, places[row]);
      }
    }

    void Finish() override { run_.Flush(); }

   private:
    const IndexedBy& by_;
    SegmentWriter::Run run_;
    std::vector<OrderedRow> keys_;
    uint64_t row_group_ = 0;
  };

  const IndexedBy& by_;
  SegmentWriter& writer_;
};

}  // namespace

KeyIndex::KeyIndex(ClientContext& context, const table::TableDefinition& table, const IndexedBy& by,
                   std::span<const table::LiveFilePtr> files, const std::vector<bool>& is_wanted)
    : context_(context),
      table_(table),
      by_(by),
      files_(files),
      cache_(context, table, by.kind(), by.Columns()),
      is_covered_(files.size()) {
  for (uint32_t i = 0; i < files.size(); ++i) numbers_.emplace(engine::CacheIdentity(*files[i]), i);
  const std::vector<std::string> names = cache_.List();
  cache_.KeepOnly(names);
  for (const std::string& name : names) {
    // A segment that cannot be searched was left by a process that had yet to merge it.
    std::optional<OpenSegment> segment = cache_.Open<Segment>(name);
    if (segment && !segment->loaded->IsSearchable()) {
      cache_.Remove(name);
    } else if (segment) {
      Use(std::move(*segment));
    }
  }

  std::vector<uint32_t> missing;
  uint64_t row_count = 0;
  for (uint32_t i = 0; i < files.size(); ++i) {
    if (is_covered_[i] || !is_wanted[i]) continue;
    missing.push_back(i);
    row_count += files[i]->row_count;
  }
  if (missing.empty() || !cache_.IsWorthBuilding(row_count, row_count)) return;
  try {
    // A small file's keys, strewn among a large file's, would spoil the large file's compression.
    const auto rows_of = [&](uint32_t file) { return files[file]->row_count; };
    std::ranges::stable_sort(missing, std::greater(), rows_of);
    for (auto first = missing.begin(), end = first; first != missing.end(); first = end) {
      end = std::find_if(first, missing.end(), [&](uint32_t file) {
        return rows_of(*first) / 8 > std::max<int64_t>(rows_of(file), STANDARD_VECTOR_SIZE);
      });
      Build({first, end});
    }
    if (const size_t first = FirstPartToMerge(); first + 1 < parts_.size()) Merge(first);
  } catch (const engine::CacheMiss&) {
    Discard();
  }
}

void KeyIndex::Use(OpenSegment segment) {
  Part part{.segment = std::move(segment)};
  for (const std::string& identity : part.segment.loaded->files) {
    const auto found = numbers_.find(identity);
    // Two processes may have indexed one file.
    const bool is_needed = found != numbers_.end() && !is_covered_[found->second];
    part.numbers.push_back(is_needed ? found->second : kDroppedFile);
    if (!is_needed) continue;
    is_covered_[found->second] = true;
    part.row_count += files_[found->second]->row_count;
  }
  if (std::ranges::count(part.numbers, kDroppedFile) == std::ssize(part.numbers))
    return cache_.Remove(part.segment.name);
  parts_.push_back(std::move(part));
}

void KeyIndex::Build(std::span<const uint32_t> files) {
  std::vector<engine::ScanFile> scanned;
  std::vector<std::string> identities;
  for (const uint32_t file : files) {
    scanned.push_back({table::WithDeletedRows(files_[file]), static_cast<int32_t>(scanned.size())});
    identities.push_back(engine::CacheIdentity(*files_[file]));
  }
  engine::ScanSpecPtr scan = engine::ScanInternal(table_, by_.Columns(), std::move(scanned));
  scan->checks_counts = true;
  SegmentWriter writer(cache_);
  SegmentSink sink(by_, writer);
  duck::Drain(context_,
              duck::SelectFrom(context_, Format("SELECT *{}", PlaceColumns::kSql),
                               engine::ScanRef(std::move(scan), "t")),
              sink);
  std::optional<OpenSegment> segment = writer.Publish(by_.kind(), identities);
  if (!segment) return;
  const bool is_searchable = segment->loaded->IsSearchable();
  Use(std::move(*segment));
  if (!is_searchable) Merge(parts_.size() - 1);
}

// Every probe searches every segment, so segments are merged once there are more than a maintained
// table has files. A larger one joins the merge unless it has over twice as many rows as all the
// smaller ones.
size_t KeyIndex::FirstPartToMerge() {
  constexpr size_t kMaxParts = 48;
  if (parts_.size() <= kMaxParts) return parts_.size();
  std::ranges::sort(parts_, std::greater(), &Part::row_count);
  size_t first = parts_.size();
  int64_t row_count = 0;
  while (first > kMaxParts / 2 || (first > 0 && parts_[first - 1].row_count <= 2 * row_count))
    row_count += parts_[--first].row_count;
  return first;
}

// Replaces the parts from `first_part` onwards with one. If that part cannot be written, their
// files are left to be scanned.
void KeyIndex::Merge(size_t first_part) {
  std::vector<MergeInput> inputs;
  std::vector<std::string> identities;
  for (const Part& part : std::span(parts_).subspan(first_part)) {
    MergeInput& input = inputs.emplace_back(&part.segment);
    for (size_t i = 0; i < part.numbers.size(); ++i) {
      const bool is_kept = part.numbers[i] != kDroppedFile;
      input.new_numbers.push_back(is_kept ? identities.size() : kDroppedFile);
      if (!is_kept) continue;
      identities.push_back(part.segment.loaded->files[i]);
      is_covered_[part.numbers[i]] = false;
    }
  }
  SegmentWriter writer(cache_);
  MergeSegments(context_, inputs, writer);
  std::optional<OpenSegment> merged = writer.Publish(by_.kind(), identities);
  for (; parts_.size() > first_part; parts_.pop_back()) cache_.Remove(parts_.back().segment.name);
  if (merged) Use(std::move(*merged));
}

void KeyIndex::Find(std::span<const KeyProbe> probes, const VisitMatches& visit) {
  for (const Part& part : parts_) {
    FindInSegment(part.segment, probes, cache_.room_bytes(), [&](std::vector<KeyMatch>& matches) {
      for (KeyMatch& match : matches) match.place.file = part.numbers.at(match.place.file);
      std::erase_if(matches,
                    [](const KeyMatch& match) { return match.place.file == kDroppedFile; });
      visit(matches);
    });
  }
}

void KeyIndex::Discard() {
  for (const Part& part : parts_) cache_.Remove(part.segment.name);
  parts_.clear();
  is_covered_.assign(files_.size(), false);
}

}  // namespace tarn::cdc
