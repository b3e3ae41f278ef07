#pragma once

#include "base/serializer.h"
#include "engine/duck/duckdb.h"
#include "format/table/table.h"
#include "io/storage/local/cache.h"

// Key indexes and row copies are files in the local cache. This header has what both need: files of
// checksummed pages, and the memory in which a process keeps the pages that it has read.
namespace tarn::engine {

// Thrown if a cached file is missing or damaged. The catcher must do without that file.
struct CacheMiss : std::runtime_error {
  CacheMiss() : std::runtime_error("A file in the local cache is missing or damaged") {}
};

// Where a page is in its file, and the page's checksum.
struct PageRef {
  uint64_t offset = 0;
  uint64_t size_bytes = 0;
  uint64_t hash = 0;
};
TARN_SERIALIZABLE(PageRef, offset, size_bytes, hash)

// Writes one cached file. Thread-safe.
class PageWriter {
 public:
  explicit PageWriter(std::unique_ptr<storage::LocalCache::Writer> file) : file_(std::move(file)) {}

  // Returns the offset of `bytes`, for which the caller keeps its own checksums.
  uint64_t AddBytes(std::string_view bytes);
  PageRef AddPage(std::string_view bytes);

  // `signature` must describe all that the file's contents depend on. Returns false if the file
  // could not be written.
  bool Publish(const std::string& name, const std::string& signature, const std::string& footer);

 private:
  std::mutex mutex_;
  std::unique_ptr<storage::LocalCache::Writer> file_;
  std::string unwritten_;
  uint64_t size_bytes_ = 0;
};

// Fills `out` from a cached file, or throws CacheMiss.
void ReadCached(const storage::ReadableFile& file, uint64_t offset, std::span<char> out);

// Returns the footer that PageWriter::Publish was given with `signature`, or throws CacheMiss.
std::string ReadFooter(const storage::ReadableFile& file, const std::string& signature);

// What a process has parsed and read of one cached file. A page is checked when it is read, and
// kept while there is room, so later damage to the file cannot reach it. Thread-safe.
class LoadedFile {
 public:
  LoadedFile(const LoadedFile&) = delete;
  LoadedFile& operator=(const LoadedFile&) = delete;
  virtual ~LoadedFile() = default;

  // The result may point into `scratch`. `room_bytes` is how much more may be kept.
  std::string_view Page(const storage::ReadableFile& file, size_t index, const PageRef& page,
                        std::atomic<int64_t>& room_bytes, std::string& scratch) const;

  // Hints that a page will soon be wanted.
  void Prefetch(size_t index) const {
    if (index < pages_.size()) __builtin_prefetch(pages_[index].load(std::memory_order_relaxed));
  }

  size_t memory_bytes() const { return memory_bytes_; }

 protected:
  LoadedFile() = default;
  // A subclass calls this once it has parsed the footer.
  void ExpectPages(size_t count, size_t footer_bytes);

 private:
  char* Allocate(size_t size_bytes, uint64_t file_bytes) const;

  mutable std::vector<std::atomic<const char*>> pages_;
  // The pages lie in slabs. The mutex guards these two members.
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<char, decltype(&std::free)>> slabs_;
  mutable std::span<char> free_;
  mutable std::atomic<size_t> memory_bytes_ = 0;
};

// One use of a table's cached files of one kind. The files that it loads stay in memory for the
// table's next use, and count against the memory limit. Not thread-safe, apart from room_bytes.
class TableCache {
 public:
  // A cached file, open for reading.
  template <typename Loaded>
  struct File {
    std::string name;
    std::shared_ptr<const Loaded> loaded;
    std::shared_ptr<const storage::ReadableFile> bytes;
  };

  // The cached files hold the values of `columns`, as the table's files have them.
  TableCache(ClientContext& context, const table::TableDefinition& table, std::string kind,
             const std::vector<table::Field>& columns);
  TableCache(const TableCache&) = delete;
  TableCache& operator=(const TableCache&) = delete;
  ~TableCache();

  // Describes how `columns` are read. No file is used under another signature.
  const std::string& signature() const { return signature_; }
  std::atomic<int64_t>& room_bytes() { return room_bytes_; }

  std::vector<std::string> List() const { return disk_.List(table_, kind_); }
  bool IsWorthBuilding(uint64_t cost, uint64_t price) {
    return disk_.IsWorthBuilding(table_, kind_, cost, price);
  }
  std::unique_ptr<PageWriter> Create() {
    return std::make_unique<PageWriter>(disk_.Create(table_, kind_));
  }
  void Remove(const std::string& name);

  // `Loaded` is a LoadedFile that is constructed from the footer. `detail` is added to the
  // signature. Returns nothing, and removes the file, if the file cannot be used.
  template <typename Loaded>
  std::optional<File<Loaded>> Open(const std::string& name, const std::string& detail = "") try {
    std::shared_ptr<const storage::ReadableFile> bytes = disk_.Open(table_, name);
    if (!bytes) throw CacheMiss();
    std::shared_ptr<const LoadedFile>& loaded = loaded_[name];
    if (!loaded) loaded = std::make_shared<Loaded>(ReadFooter(*bytes, signature_ + detail));
    return File<Loaded>{name, std::static_pointer_cast<const Loaded>(loaded), std::move(bytes)};
  } catch (const CacheMiss&) {
    Remove(name);
    return std::nullopt;
  }

  // Forgets the loaded files that are not among `names`, which must be sorted.
  void KeepOnly(const std::vector<std::string>& names);

 private:
  struct Resident;

  ClientContext& context_;
  storage::LocalCache& disk_;
  std::string table_;
  std::string kind_;
  std::string signature_;
  std::string resident_key_;
  std::map<std::string, std::shared_ptr<const LoadedFile>> loaded_;
  std::atomic<int64_t> room_bytes_;
};

// Returns a text with all that a data file's cached contents depend on. A table's files never
// change, so the text need not cover the file's bytes, and deleted rows are cached too.
std::string CacheIdentity(const table::LiveFile& file);

// Removes the table's files from the local cache, so that no erased value stays there.
void ClearCache(ClientContext& context, const table::TableDefinition& table);

}  // namespace tarn::engine
