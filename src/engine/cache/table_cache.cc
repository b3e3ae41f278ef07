#include "engine/cache/table_cache.h"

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

LoadedFile::~LoadedFile() {
  for (const std::atomic<char*>& page : pages_) delete[] page.load();
}

void LoadedFile::ExpectPages(size_t count, size_t footer_bytes) {
  pages_ = std::vector<std::atomic<char*>>(count);
  // Parsing about doubles a footer's size.
  memory_bytes_ = 2 * footer_bytes;
}

std::string_view LoadedFile::Page(const storage::ReadableFile& file, size_t index,
                                  const PageRef& page, std::atomic<int64_t>& room_bytes,
                                  std::string& scratch) const {
  char* kept = pages_[index].load(std::memory_order_acquire);
  if (kept != nullptr) return {kept, page.size_bytes};
  if (page.size_bytes > file.size()) throw CacheMiss();
  const auto size = static_cast<int64_t>(page.size_bytes);
  std::unique_ptr<char[]> owned;
  if (room_bytes >= size) {
    owned = std::make_unique_for_overwrite<char[]>(size);
  } else {
    scratch.resize(size);
  }
  char* bytes = owned ? owned.get() : scratch.data();
  ReadCached(file, page.offset, {bytes, page.size_bytes});
  if (Hash({bytes, page.size_bytes}) != page.hash) throw CacheMiss();
  if (!owned) return scratch;
  if (!pages_[index].compare_exchange_strong(kept, bytes)) return {kept, page.size_bytes};
  room_bytes -= size;
  memory_bytes_ += size;
  return {owned.release(), page.size_bytes};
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
