#include "engine/cache/row_copies.h"

#include <deque>
#include <numeric>
#include <unordered_set>

#include "base/hash.h"
#include "base/ids.h"
#include "engine/duck/io/parquet_writer.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/scan/scan.h"

// A copy is a series of groups, each of the rows of one scanned chunk. A group is blocks of a few
// rows, and a page with the offset at which each block ends. A block is its rows, each after its
// length, and then a checksum. So one read of under a kilobyte gives a typical row.
namespace tarn::engine {
namespace {

constexpr const char* kKind = "rows";
constexpr uint64_t kBlockRows = 4;
// Each open copy takes a file descriptor.
constexpr size_t kMaxOpenCopies = 256;

struct RowGroupCopy {
  uint64_t first_position = 0;
  uint64_t row_count = 0;
  uint64_t offset = 0;
  PageRef block_ends;
};
TARN_SERIALIZABLE(RowGroupCopy, first_position, row_count, offset, block_ends)

// The seed ties a block to its file and to its place in that file.
uint64_t BlockHash(std::string_view rows, uint64_t file_seed, uint64_t first_position) {
  return Hash(rows, file_seed + first_position);
}

std::string FilePart(const table::LiveFile& file) {
  return Format("{}-{:016x}", kKind, Hash(CacheIdentity(file)));
}

// Writes the copy of one data file. Thread-safe.
class CopyWriter {
 public:
  explicit CopyWriter(std::unique_ptr<PageWriter> pages) : pages_(std::move(pages)) {}

  void Add(std::span<const Vector> columns, uint64_t first_position) {
    const RowEncoder encoder(columns);
    const idx_t count = columns.front().size();
    std::string blocks;
    std::string ends;
    std::string row;
    for (idx_t first = 0; first < count; first += kBlockRows) {
      const size_t start = blocks.size();
      for (idx_t i = first; i < std::min(count, first + kBlockRows); ++i) {
        row.clear();
        encoder.Append(i, row);
        AppendVarint(blocks, row.size());
        blocks += row;
      }
      AppendLittle(
          blocks, BlockHash(std::string_view(blocks).substr(start), seed_, first_position + first));
      AppendLittle<uint32_t>(ends, blocks.size());
    }
    // Without this group the copy is incomplete, and is not published.
    if (blocks.size() > UINT32_MAX) return;
    const RowGroupCopy group{.first_position = first_position,
                             .row_count = count,
                             .offset = pages_->AddBytes(blocks),
                             .block_ends = pages_->AddPage(ends)};
    const std::scoped_lock lock(mutex_);
    groups_.push_back(group);
  }

  void Publish(const std::string& name, const std::string& signature, uint64_t row_count) {
    std::ranges::sort(groups_, {}, &RowGroupCopy::first_position);
    uint64_t next = 0;
    for (const RowGroupCopy& group : groups_) {
      if (group.first_position != std::exchange(next, next + group.row_count)) return;
    }
    if (next == row_count) pages_->Publish(name, signature, Serialize(seed_, groups_));
  }

 private:
  std::unique_ptr<PageWriter> pages_;
  const uint64_t seed_ = RandomPositive();
  std::mutex mutex_;
  std::vector<RowGroupCopy> groups_;
};

// How many rows Parquet would decode for the wanted rows. Zero if a copy would be of little help.
uint64_t RowsToDecode(const table::FileRows& wanted) {
  const auto row_count = static_cast<uint64_t>(wanted.file->row_count);
  const uint64_t count = wanted.only->size();
  if (row_count > STANDARD_VECTOR_SIZE && count > row_count / 8) return 0;
  const uint64_t span = wanted.only->Last() - wanted.only->First();
  return std::min({row_count, count * duck::kRowGroupRows, span + duck::kRowGroupRows});
}

}  // namespace

class RowCopies::Copy final : public LoadedFile {
 public:
  explicit Copy(const std::string& footer) {
    Deserializer in(footer);
    in(seed, groups);
    ExpectPages(groups.size(), footer.size());
  }

  uint64_t seed = 0;
  std::vector<RowGroupCopy> groups;
};

void RowCopies::Reader::ReadBlock(uint64_t position) {
  const Copy& copy = *file_.loaded;
  const auto holds = [&](size_t i) {
    return i < copy.groups.size() &&
           position - copy.groups[i].first_position < copy.groups[i].row_count;
  };
  if (!holds(group_)) ++group_;
  if (!holds(group_)) {
    group_ = std::ranges::upper_bound(copy.groups, position, {}, &RowGroupCopy::first_position) -
             copy.groups.begin() - 1;
    if (!holds(group_)) throw CacheMiss();
  }
  const RowGroupCopy& group = copy.groups[group_];
  const std::string_view ends =
      copy.Page(*file_.bytes, group_, group.block_ends, room_bytes_, scratch_);
  const uint64_t block = (position - group.first_position) / kBlockRows;
  if (block >= ends.size() / sizeof(uint32_t)) throw CacheMiss();
  const uint32_t start = block == 0 ? 0 : Load<uint32_t>(&ends[(block - 1) * sizeof(uint32_t)]);
  const uint32_t size = Load<uint32_t>(&ends[block * sizeof(uint32_t)]) - start;
  if (size < sizeof(uint64_t) || size > file_.bytes->size()) throw CacheMiss();

  if (block_.size() < size) block_.resize(size);
  ReadCached(*file_.bytes, group.offset + start, {block_.data(), size});
  next_position_ = group.first_position + block * kBlockRows;
  end_position_ = std::min(next_position_ + kBlockRows, group.first_position + group.row_count);
  rest_ = {block_.data(), size - sizeof(uint64_t)};
  if (BlockHash(rest_, copy.seed, next_position_) != Load<uint64_t>(&block_[rest_.size()]))
    throw CacheMiss();
}

void RowCopies::Reader::Read(uint64_t position, RowDecoder& out) {
  if (position < next_position_ || position >= end_position_) ReadBlock(position);
  ByteReader in(rest_);
  for (; next_position_ < position; ++next_position_) in.Take(in.Varint());
  out.Append(in.Take(in.Varint()));
  ++next_position_;
  rest_ = in.Take(in.remaining());
}

RowCopies::RowCopies(ClientContext& context, const table::TableDefinition& table,
                     const std::vector<table::Field>& columns,
                     std::span<const table::LiveFilePtr> live,
                     std::span<const table::FileRows> wanted)
    : cache_(context, table, kKind, columns), copies_(wanted.size()) {
  std::unordered_set<std::string> live_parts;
  for (const table::LiveFilePtr& file : live) live_parts.insert(FilePart(*file));
  std::vector<std::string> names = cache_.List();
  std::erase_if(names, [&](const std::string& name) {
    const bool is_stale = !live_parts.contains(name.substr(0, name.rfind('-')));
    if (is_stale) cache_.Remove(name);
    return is_stale;
  });
  cache_.KeepOnly(names);

  // The largest files gain the most from a copy.
  std::vector<size_t> chosen(wanted.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  std::ranges::stable_sort(chosen, std::greater(),
                           [&](size_t i) { return wanted[i].file->row_count; });
  chosen.resize(std::min(chosen.size(), kMaxOpenCopies));
  const auto open = [&](size_t i) {
    copies_[i] = cache_.Open<Copy>(NameOf(*wanted[i].file), CacheIdentity(*wanted[i].file));
  };
  std::vector<size_t> missing;
  std::vector<table::LiveFilePtr> files;
  uint64_t cost = 0;
  uint64_t price = 0;
  for (const size_t i : chosen) {
    const table::LiveFilePtr& file = wanted[i].file;
    if (std::ranges::binary_search(names, NameOf(*file))) open(i);
    if (Has(i) || !live_parts.contains(FilePart(*file)) || RowsToDecode(wanted[i]) == 0) continue;
    missing.push_back(i);
    files.push_back(file);
    cost += RowsToDecode(wanted[i]);
    price += file->row_count;
  }
  if (files.empty() || !cache_.IsWorthBuilding(cost, price)) return;
  Build(context, table, columns, files);
  for (const size_t i : missing) open(i);
}

std::string RowCopies::NameOf(const table::LiveFile& file) const {
  return Format("{}-{:016x}", FilePart(file), Hash(cache_.signature()));
}

void RowCopies::Build(ClientContext& context, const table::TableDefinition& table,
                      const std::vector<table::Field>& columns,
                      std::span<const table::LiveFilePtr> files) {
  std::deque<CopyWriter> writers;
  std::vector<ScanFile> scanned;
  for (const table::LiveFilePtr& file : files) {
    scanned.push_back({table::WithDeletedRows(file), static_cast<int32_t>(writers.size())});
    writers.emplace_back(cache_.Create());
  }
  QueryNodePtr query =
      duck::SelectFrom(context, "SELECT *, _tag, _pos",
                       ScanRef(ScanInternal(table, columns, std::move(scanned)), "t"));
  // A chunk of a plain scan has consecutive rows of one file.
  duck::Drain(context, std::move(query), [&](DataChunk& rows) {
    const auto first_of = [&](size_t i) { return rows.data[i].Values<int64_t>()[0].GetValue(); };
    writers[first_of(columns.size())].Add(std::span(rows.data).first(columns.size()),
                                          first_of(columns.size() + 1));
  });
  for (size_t i = 0; i < files.size(); ++i) {
    writers[i].Publish(NameOf(*files[i]), cache_.signature() + CacheIdentity(*files[i]),
                       files[i]->row_count);
  }
}

void RowCopies::Discard() {
  for (auto& copy : copies_) {
    if (copy) cache_.Remove(std::exchange(copy, std::nullopt)->name);
  }
}

}  // namespace tarn::engine
