#include "api/spill.h"

#include <fcntl.h>
#include <unistd.h>

#include <duckdb/common/file_opener.hpp>
#include <system_error>

#include "base/error.h"
#include "base/ids.h"
#include "io/storage/path.h"

namespace tarn::api {
namespace {

using Opener = dd::optional_ptr<dd::FileOpener>;

// The real file is sparse, so the part of a page that is never written takes no space.
constexpr uint64_t kPageBytes = uint64_t{1} << 20;

// The one real file, which is allocated in pages. DuckDB may keep thousands of spill files, so they
// cannot have a descriptor each. Thread-safe.
class PageFile {
 public:
  explicit PageFile(std::string folder) : folder_(std::move(folder)) {
    descriptor_ = ::open(folder_.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    // NFS lacks O_TMPFILE, so unlink a named file while it is empty.
    if (descriptor_ < 0) {
      std::string path = storage::JoinPath(folder_, "tarn-XXXXXX");
      descriptor_ = ::mkostemp(path.data(), O_CLOEXEC);
      if (descriptor_ < 0) FailWith(errno);
      ::unlink(path.c_str());
    }
    // Leave a tenth of the free space to other programs, as DuckDB does for a real folder.
    const dd::optional_idx space = dd::FileSystem::GetAvailableDiskSpace(folder_);
    if (space.IsValid()) max_bytes_ = space.GetIndex() / 10 * 9;
  }
  PageFile(const PageFile&) = delete;
  PageFile& operator=(const PageFile&) = delete;
  ~PageFile() { ::close(descriptor_); }

  // Returns the offset of a free page.
  uint64_t Allocate() {
    const std::scoped_lock lock(mutex_);
    if (free_.empty()) return std::exchange(end_, end_ + kPageBytes);
    return free_.extract(free_.begin()).value();
  }

  // If the file system cannot punch holes, the page is still reused.
  void Free(uint64_t page) {
    ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, page, kPageBytes);
    const std::scoped_lock lock(mutex_);
    free_.insert(page);
  }

  // Counts the bytes by which spill files grow or shrink. Fails if growth would pass the limit.
  void TrackUsage(int64_t bytes) {
    const uint64_t used = used_bytes_ += bytes;
    if (bytes <= 0 || used <= max_bytes_) return;
    used_bytes_ -= bytes;
    FailWith(ENOSPC);
  }

  void Transfer(bool writes, std::span<char> bytes, uint64_t offset) const {
    while (!bytes.empty()) {
      const ssize_t count = writes ? ::pwrite(descriptor_, bytes.data(), bytes.size(), offset)
                                   : ::pread(descriptor_, bytes.data(), bytes.size(), offset);
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) FailWith(count == 0 ? EIO : errno);
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

 private:
  [[noreturn]] void FailWith(int error) const {
    Fail(error == ENOSPC || error == EDQUOT ? sqlstate::kDiskFull : sqlstate::kIo,
         "Cannot spill to '{}': {}. TMPDIR chooses another folder.", folder_,
         std::generic_category().message(error));
  }

  const std::string folder_;
  int descriptor_ = -1;
  uint64_t max_bytes_ = UINT64_MAX;
  std::atomic<uint64_t> used_bytes_ = 0;
  std::mutex mutex_;
  uint64_t end_ = 0;
  std::set<uint64_t> free_;
};

// One of DuckDB's spill files, as a list of pages of the PageFile. Thread-safe.
class SpillFile {
 public:
  using GetPages = std::function<std::shared_ptr<PageFile>()>;

  explicit SpillFile(GetPages get_pages) : get_pages_(std::move(get_pages)) {}
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile() { Shrink(0); }

  uint64_t size() const { return size_; }

  void Transfer(bool writes, std::span<char> bytes, uint64_t offset) {
    if (writes) Grow(offset + bytes.size());
    while (!bytes.empty()) {
      const size_t count = std::min<uint64_t>(bytes.size(), kPageBytes - offset % kPageBytes);
      const uint64_t place = Locate(offset);
      file_->Transfer(writes, bytes.first(count), place);
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

  void Shrink(uint64_t size) {
    const std::scoped_lock lock(mutex_);
    if (size >= size_) return;
    file_->TrackUsage(-static_cast<int64_t>(size_.exchange(size) - size));
    for (; !pages_.empty() && (pages_.size() - 1) * kPageBytes >= size; pages_.pop_back())
      file_->Free(pages_.back());
  }

 private:
  void Grow(uint64_t size) {
    const std::scoped_lock lock(mutex_);
    if (size <= size_) return;
    if (!file_) file_ = get_pages_();
    file_->TrackUsage(static_cast<int64_t>(size - size_));
    while (pages_.size() * kPageBytes < size) pages_.push_back(file_->Allocate());
    size_ = size;
  }

  uint64_t Locate(uint64_t offset) {
    const std::scoped_lock lock(mutex_);
    if (offset >= size_) Fail(sqlstate::kIo, "A spill file ends before the part that is needed");
    return pages_[offset / kPageBytes] + offset % kPageBytes;
  }

  const GetPages get_pages_;
  std::mutex mutex_;
  std::shared_ptr<PageFile> file_;  // Null until the first write.
  std::vector<uint64_t> pages_;
  std::atomic<uint64_t> size_ = 0;
};

struct SpillHandle final : dd::FileHandle {
  using dd::FileHandle::FileHandle;
  void Close() override {}

  std::shared_ptr<SpillFile> file;
};

// The virtual spill folder. It implements only the calls that DuckDB's buffer manager makes.
class SpillFileSystem final : public dd::FileSystem {
 public:
  explicit SpillFileSystem(std::string folder) : folder_(std::move(folder)) {}

  std::string GetName() const override { return "TarnSpill"; }
  bool CanHandleFile(const std::string& path) override {
    // The folder's name ends in a UUID, so no other path has this prefix.
    return path.starts_with(folder_);
  }
  std::string CanonicalizePath(const std::string& path, Opener) override { return path; }

  dd::unique_ptr<dd::FileHandle> OpenFile(const std::string& path, dd::FileOpenFlags flags,
                                          Opener opener) override {
    RefuseSession(opener);
    const std::scoped_lock lock(mutex_);
    if (flags.OverwriteExistingFile() || (flags.CreateFileIfNotExists() && !files_.contains(path)))
      files_[path] = std::make_shared<SpillFile>([this] { return Pages(); });
    const auto found = files_.find(path);
    if (found == files_.end() && flags.ReturnNullIfNotExists()) return nullptr;
    if (found == files_.end()) Fail(sqlstate::kNoFile, "There is no spill file '{}'", path);
    auto handle = dd::make_uniq<SpillHandle>(*this, path, flags);
    handle->file = found->second;
    return handle;
  }

  void Read(dd::FileHandle& handle, void* buffer, int64_t count, idx_t offset) override {
    FileOf(handle).Transfer(false, {static_cast<char*>(buffer), static_cast<size_t>(count)},
                            offset);
  }
  void Write(dd::FileHandle& handle, void* buffer, int64_t count, idx_t offset) override {
    FileOf(handle).Transfer(true, {static_cast<char*>(buffer), static_cast<size_t>(count)}, offset);
  }
  void Truncate(dd::FileHandle& handle, int64_t size) override { FileOf(handle).Shrink(size); }
  int64_t GetFileSize(dd::FileHandle& handle) override { return FileOf(handle).size(); }
  bool OnDiskFile(dd::FileHandle&) override { return true; }
  dd::timestamp_t GetLastModifiedTime(dd::FileHandle&) override { return dd::timestamp_t(0); }

  bool DirectoryExists(const std::string& path, Opener opener) override {
    RefuseSession(opener);
    return path == folder_;
  }

  bool FileExists(const std::string& path, Opener opener) override {
    RefuseSession(opener);
    const std::scoped_lock lock(mutex_);
    return files_.contains(path);
  }

  void RemoveFile(const std::string& path, Opener opener) override {
    RefuseSession(opener);
    // The file's pages are freed after the lock is released.
    decltype(files_)::node_type removed;
    const std::scoped_lock lock(mutex_);
    removed = files_.extract(path);
  }

  bool ListFiles(const std::string&, const std::function<void(const std::string&, bool)>& visit,
                 dd::FileOpener* opener) override {
    RefuseSession(opener);
    std::vector<std::string> names;
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& [path, file] : files_) names.emplace_back(storage::FileName(path));
    }
    for (const std::string& name : names) visit(name, false);
    return true;
  }

  dd::vector<dd::OpenFileInfo> Glob(const std::string&, dd::FileOpener*) override { Refuse(); }

 private:
  static SpillFile& FileOf(dd::FileHandle& handle) { return *handle.Cast<SpillHandle>().file; }

  [[noreturn]] static void Refuse() {
    Fail(sqlstate::kPermission, "A statement cannot use the files that the engine spills to");
  }

  // The buffer manager has no session. A caller that has one is a statement, which must not see
  // other sessions' spilled rows.
  static void RefuseSession(Opener opener) {
    if (dd::FileOpener::TryGetClientContext(opener)) Refuse();
  }

  // The real file is closed whenever nothing is spilled.
  std::shared_ptr<PageFile> Pages() {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<PageFile> pages = pages_.lock();
    if (!pages) pages_ = pages = std::make_shared<PageFile>(std::string(storage::Parent(folder_)));
    return pages;
  }

  const std::string folder_;
  std::mutex mutex_;
  std::weak_ptr<PageFile> pages_;
  std::map<std::string, std::shared_ptr<SpillFile>> files_;
};

}  // namespace

std::string NewSpillFolder() {
  const char* chosen = std::getenv("TMPDIR");
  return storage::JoinPath(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp",
                           "tarn-" + RandomUuid());
}

void RegisterSpillFileSystem(dd::DatabaseInstance& db) {
  db.GetFileSystem().RegisterSubSystem(
      dd::make_uniq<SpillFileSystem>(db.config.options.temporary_directory));
}

}  // namespace tarn::api
