#include "engine/cache/table_cache.h"

#include <sys/mman.h>

#include <duckdb/storage/object_cache.hpp>

#include "base/hash.h"
#include "base/limits.h"
#include "engine/duck/environment.h"
#include "engine/duck/memory.h"
#include "format/table/serialization.h"

namespace tarn::engine {
namespace {

// A cached file is its pages, its footer, and then the footer's size and checksum.
constexpr size_t kTrailerBytes = 2 * sizeof(uint64_t);

// Changing the layout of any cached file takes a new version. Files of other versions are rebuilt.
constexpr const char* kCacheVersion = "1 " TARN_VERSION;

}  // namespace

uint64_t PageWriter::AddBytes(std::string_view bytes) {
  constexpr size_t kWriteBytes = size_t{256} << 10;
  const std::scoped_lock lock(mutex_);
  unwritten_ += bytes;
  if (unwritten_.size() >= kWriteBytes) {
    file_->Append(unwritten_);
    unwritten_.clear();
  }
  return std::exchange(size_bytes_, size_bytes_ + bytes.size());
}

PageRef PageWriter::AddPage(std::string_view bytes) {
  return {.offset = AddBytes(bytes), .size_bytes = bytes.size(), .hash = Hash(bytes)};
}

bool PageWriter::Publish(const std::string& name, const std::string& signature,
                         const std::string& footer) {
  AddBytes(footer + Serialize(uint64_t{footer.size()}, Hash(footer, Hash(signature))));
  return file_->Append(unwritten_) && file_->Publish(name);
}

void ReadCached(const storage::ReadableFile& file, uint64_t offset, std::span<char> out) try {
  file.ReadInto(offset, out);
} catch (const Error&) {
  throw CacheMiss();
}

std::string ReadFooter(const storage::ReadableFile& file, const std::string& signature) {
  if (file.size() < kTrailerBytes) throw CacheMiss();
  const uint64_t end = file.size() - kTrailerBytes;
  std::array<char, kTrailerBytes> trailer;
  ReadCached(file, end, trailer);
  const auto size = Load<uint64_t>(trailer.data());
  if (size > std::min<uint64_t>(end, limits::kMetadataBytes)) throw CacheMiss();
  std::string footer(size, '\0');
  ReadCached(file, end - size, footer);
  if (Hash(footer, Hash(signature)) != Load<uint64_t>(&trailer[sizeof(size)])) throw CacheMiss();
  return footer;
}

void LoadedFile::ExpectPages(size_t count, size_t footer_bytes) {
  pages_ = std::vector<std::atomic<const char*>>(count);
  // Parsing about doubles a footer's size.
  memory_bytes_ = 2 * footer_bytes;
}

char* LoadedFile::Allocate(size_t size_bytes, uint64_t file_bytes) const {
  // A search touches a large index all over, so huge pages spare it most of its TLB misses.
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  constexpr size_t kSmallSlabBytes = size_t{64} << 10;
  const std::scoped_lock lock(mutex_);
  if (free_.size() < size_bytes) {
    const bool is_huge = memory_bytes_ >= kHugePageBytes && size_bytes <= kHugePageBytes;
    const size_t slab_bytes =
        is_huge ? kHugePageBytes : std::max(size_bytes, std::min(file_bytes, kSmallSlabBytes));
    void* slab = is_huge ? std::aligned_alloc(slab_bytes, slab_bytes) : std::malloc(slab_bytes);
    if (slab == nullptr) throw std::bad_alloc();
    if (is_huge) ::madvise(slab, slab_bytes, MADV_HUGEPAGE);
    free_ = {slabs_.emplace_back(static_cast<char*>(slab), std::free).get(), slab_bytes};
    memory_bytes_ += slab_bytes;
  }
  return std::exchange(free_, free_.subspan(size_bytes)).data();
}

std::string_view LoadedFile::Page(const storage::ReadableFile& file, size_t index,
                                  const PageRef& page, std::atomic<int64_t>& room_bytes,
                                  std::string& scratch) const {
  if (const char* kept = pages_[index].load(std::memory_order_acquire))
    return {kept, page.size_bytes};
  if (page.size_bytes > file.size()) throw CacheMiss();
  const bool is_kept = std::cmp_greater_equal(room_bytes.load(), page.size_bytes);
  if (is_kept) room_bytes -= static_cast<int64_t>(page.size_bytes);
  if (!is_kept) scratch.resize(page.size_bytes);
  const std::span bytes(is_kept ? Allocate(page.size_bytes, file.size()) : scratch.data(),
                        page.size_bytes);
  ReadCached(file, page.offset, bytes);
  if (Hash({bytes.data(), bytes.size()}) != page.hash) throw CacheMiss();
  // If two threads read one page at once, both copies stay valid.
  if (is_kept) pages_[index].store(bytes.data(), std::memory_order_release);
  return {bytes.data(), bytes.size()};
}

// The loaded files between two uses. DuckDB counts the entry against the memory limit, and evicts
// the entry to make room.
struct TableCache::Resident final : dd::ObjectCacheEntry {
  static std::string ObjectType() { return "tarn_cached_files"; }
  std::string GetObjectType() override { return ObjectType(); }
  dd::optional_idx GetEstimatedCacheMemory() const override { return memory_bytes; }

  std::map<std::string, std::shared_ptr<const LoadedFile>> files;
  size_t memory_bytes = 0;
};

TableCache::TableCache(ClientContext& context, const table::TableDefinition& table,
                       std::string kind, const std::vector<table::Field>& columns)
    : context_(context),
      disk_(*duck::EnvironmentOf(context).cache),
      table_(table.uuid()),
      kind_(std::move(kind)),
      signature_(Format("{} {} {} {}", kCacheVersion, kind_, table_,
                        table::DescribeReading(table, columns))),
      resident_key_(Resident::ObjectType() + signature_) {
  constexpr idx_t kMaxBytes = idx_t{1} << 30;
  room_bytes_ = static_cast<int64_t>(std::min(duck::MemoryLimit(context) / 4, kMaxBytes));
  if (const auto last = dd::ObjectCache::GetObjectCache(context).Get<Resident>(resident_key_)) {
    loaded_ = last->files;
    room_bytes_ -= static_cast<int64_t>(last->memory_bytes);
  }
}

TableCache::~TableCache() {
  dd::ObjectCache& objects = dd::ObjectCache::GetObjectCache(context_);
  if (loaded_.empty()) {
    objects.Delete(resident_key_);
    return;
  }
  auto resident = dd::make_shared_ptr<Resident>();
  for (const auto& [name, file] : loaded_) resident->memory_bytes += file->memory_bytes();
  resident->files = std::move(loaded_);
  objects.Put(resident_key_, std::move(resident));
}

void TableCache::Remove(const std::string& name) {
  disk_.Remove(table_, name);
  loaded_.erase(name);
}

void TableCache::KeepOnly(const std::vector<std::string>& names) {
  std::erase_if(loaded_,
                [&](const auto& file) { return !std::ranges::binary_search(names, file.first); });
}

std::string CacheIdentity(const table::LiveFile& file) {
  return Serialize(file.size_bytes, file.row_count, file.first_row_id, file.is_committed,
                   file.path);
}

void ClearCache(ClientContext& context, const table::TableDefinition& table) {
  duck::EnvironmentOf(context).cache->Clear(table.uuid());
}

}  // namespace tarn::engine
