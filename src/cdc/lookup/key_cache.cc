#include "cdc/lookup/key_cache.h"

#include <duckdb/storage/object_cache.hpp>

#include "base/text.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/scan.h"
#include "format/table/files/predicate.h"

namespace tarn::cdc {
namespace {

using IndexPtr = std::shared_ptr<const KeyIndex>;

// The indexes of one table. DuckDB counts the entry against the memory limit, and evicts the entry
// to make room.
struct Cached final : dd::ObjectCacheEntry {
  static std::string ObjectType() { return "tarn_keys"; }
  std::string GetObjectType() override { return ObjectType(); }
  dd::optional_idx GetEstimatedCacheMemory() const override { return bytes; }

  IndexPtr Keep(const std::string& file, const IndexPtr& index) {
    bytes += file.size() + (index ? index->bytes() : 0);
    return indexes[file] = index;
  }

  // By the file's Identity. An index is null if it did not fit.
  std::unordered_map<std::string, IndexPtr> indexes;
  size_t bytes = sizeof(Cached);
};

// Returns a text with all that a file's index depends on, other than the key column.
std::string Identity(const table::LiveFile& file) {
  return Format("{} {} {}", file.size_bytes, file.first_row_id.value_or(-1), file.path);
}

// Builds indexes from rows of a key, a row id, the file's tag and a row position.
class IndexWriter {
 public:
  class Stream {
   public:
    explicit Stream(IndexWriter& writer) : writer_(writer) {}

    void Append(DataChunk& chunk) {
      // Rows are sorted in parts of this size, and a lookup searches every part.
      constexpr size_t kMaxRows = size_t{1} << 18;
      const auto keys = chunk.data[0].Values<int64_t>();
      const auto row_ids = chunk.data[1].Values<int64_t>();
      // All the rows of a chunk come from one file.
      const int32_t tag = chunk.data[2].Values<int32_t>()[0].GetValue();
      const auto positions = chunk.data[3].Values<int64_t>();
      if (tag != tag_ || rows_.size() >= kMaxRows) Flush();
      tag_ = tag;
      for (idx_t row = 0; row < chunk.size(); ++row) {
        if (!keys[row].IsValid()) continue;
        const int64_t position = positions[row].GetValue();
        rows_.push_back({.key = keys[row].GetValue(),
                         .position = position,
                         .row_id = row_ids[row].IsValid() ? row_ids[row].GetValue() : position});
      }
    }

    void Flush() {
      if (!rows_.empty()) writer_.Add(tag_, KeyIndex(rows_));
      rows_.clear();
    }

   private:
    IndexWriter& writer_;
    int32_t tag_ = 0;
    std::vector<KeyIndex::Row> rows_;
  };

  explicit IndexWriter(size_t room) : room_(room) {}

  IndexPtr Take(int32_t tag) {
    return too_large_.contains(tag) ? nullptr : std::make_shared<KeyIndex>(std::move(built_[tag]));
  }

 private:
  void Add(int32_t tag, KeyIndex part) {
    const std::scoped_lock lock(mutex_);
    if (too_large_.contains(tag)) return;
    if (part.bytes() <= room_) {
      room_ -= part.bytes();
      return built_[tag].Add(std::move(part));
    }
    room_ += std::exchange(built_[tag], {}).bytes();
    too_large_.insert(tag);
  }

  std::mutex mutex_;
  size_t room_;  // The bytes that are still free.
  std::map<int32_t, KeyIndex> built_;
  std::set<int32_t> too_large_;
};

size_t MaxCacheBytes(ClientContext& context) {
  constexpr size_t kMaxBytes = size_t{256} << 20;
  return std::min(dd::BufferManager::GetBufferManager(context).GetMaxMemory() / 8, kMaxBytes);
}

void Build(ClientContext& context, const Target& target, const std::vector<engine::ScanFile>& files,
           IndexWriter& writer) {
  TableRefPtr rows =
      engine::ScanRef(engine::ScanInternal(*target.table, target.KeyFields(), files), "t");
  duck::WriteSink sink(writer);
  duck::Drain(
      context,
      duck::SelectFrom(context, "SELECT c0::BIGINT, _row, _tag::INTEGER, _pos", std::move(rows)),
      sink);
}

}  // namespace

Indexes IndexesOf(ClientContext& context, const Target& target,
                  std::span<const table::LiveFilePtr> files, const table::ColumnStats& bounds) {
  Indexes indexes(files.size());
  const table::Field& key = target.columns[target.keys[0]];
  if (target.keys.size() > 1 ||
      (key.type.id != table::TypeId::kInt && key.type.id != table::TypeId::kLong))
    return indexes;
  const std::string name =
      Format("{} {} {} {}", Cached::ObjectType(), target.table->uuid(), key.id, key.StoredName());
  dd::ObjectCache& cache = dd::ObjectCache::GetObjectCache(context);
  auto next = dd::make_shared_ptr<Cached>();
  if (const auto last = cache.Get<Cached>(name)) {
    const table::Predicate within{
        .children = {{table::Predicate::Op::kGreaterOrEqual, key.id, bounds.lower},
                     {table::Predicate::Op::kLessOrEqual, key.id, bounds.upper}}};
    std::vector<engine::ScanFile> unknown;
    for (size_t i = 0; i < files.size(); ++i) {
      if (const auto known = last->indexes.find(Identity(*files[i]));
          known != last->indexes.end()) {
        indexes[i] = next->Keep(known->first, known->second);
      } else if (table::MayMatch(within, *files[i])) {
        const auto all =
            std::make_shared<table::Positions>(table::Positions::Below(files[i]->row_count));
        unknown.push_back({{files[i], all}, static_cast<int32_t>(i)});
      }
    }
    IndexWriter writer(MaxCacheBytes(context) - std::min(MaxCacheBytes(context), next->bytes));
    if (!unknown.empty()) Build(context, target, unknown, writer);
    for (const engine::ScanFile& file : unknown)
      indexes[file.tag] = next->Keep(Identity(*file.rows.file), writer.Take(file.tag));
  }
  cache.Put(name, std::move(next));
  return indexes;
}

}  // namespace tarn::cdc
