#include "io/storage/local/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "base/ids.h"
#include "base/text.h"
#include "io/storage/path.h"

namespace tarn::storage {
namespace {

std::string_view SqlStateOf(int error) {
  switch (error) {
    case ENOENT:
    case ENOTDIR:
      return sqlstate::kNoFile;
    case EEXIST:
      return sqlstate::kFileExists;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return sqlstate::kDiskFull;
    case EACCES:
    case EPERM:
    case EROFS:
      return sqlstate::kPermission;
    default:
      return sqlstate::kIo;
  }
}

[[noreturn]] void FailErrno(std::string_view action, const std::string& path) {
  const int error = errno;
  FailOnFile(SqlStateOf(error), path, "Cannot {} '{}': {}", action, path,
             std::generic_category().message(error));
}

// `path` as system calls take it. Fails if the path is not local.
std::string LocalPath(std::string_view path) {
  if (const std::string_view scheme = RemoteScheme(path); !scheme.empty()) {
    FailOnFile(sqlstate::kUnsupported, path, "Cannot open '{}': '{}' storage is not supported",
               path, scheme);
  }
  if (path.find('\0') != std::string_view::npos) {
    Fail(sqlstate::kBadName, "The path '{}' holds a zero byte", Excerpt(path));
  }
  path = WithoutFileScheme(path);
  return path.empty() ? "." : std::string(path);
}

// Owns an open file descriptor. `action` is the verb for the error if opening fails.
class Descriptor {
 public:
  Descriptor(const std::string& path, int flags, std::string_view action)
      : fd_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (fd_ < 0) FailErrno(action, path);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(fd_); }

  int get() const { return fd_; }

 private:
  int fd_;
};

bool IsSameFile(const std::string& a, const std::string& b) {
  std::error_code error;
  return std::filesystem::equivalent(a, b, error);
}

// Atomically gives the file `temporary` the name `target`, unless that name exists. Returns an
// errno, or 0 on success.
int LinkIfAbsent(const std::string& temporary, const std::string& target) {
  if (::link(temporary.c_str(), target.c_str()) == 0) return 0;
  const int error = errno;
  // NFS repeats a request whose reply was lost, and the repeat then fails on the link that the
  // first request made.
  if (IsSameFile(temporary, target)) return 0;
  const bool lacks_hard_links = error == EPERM || error == ENOTSUP;
  if (!lacks_hard_links) return error;
  if (::renameat2(AT_FDCWD, temporary.c_str(), AT_FDCWD, target.c_str(), RENAME_NOREPLACE) == 0)
    return 0;
  return errno == EINVAL ? error : errno;
}

class LocalReadableFile final : public ReadableFile {
 public:
  // O_NONBLOCK keeps a named pipe from hanging the open.
  explicit LocalReadableFile(std::string path)
      : path_(std::move(path)), fd_(path_, O_RDONLY | O_NONBLOCK, "open") {
    struct stat status{};
    if (::fstat(fd_.get(), &status) != 0) FailErrno("open", path_);
    if (!S_ISREG(status.st_mode))
      FailOnFile(sqlstate::kIo, path_, "'{}' is not a regular file", path_);
    size_ = status.st_size;
  }

  uint64_t size() const override { return size_; }

  void ReadInto(uint64_t offset, std::span<char> out) const override {
    while (!out.empty()) {
      const ssize_t count = ::pread(fd_.get(), out.data(), out.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) FailErrno("read", path_);
      if (count == 0)
        FailOnFile(sqlstate::kCorrupt, path_, "'{}' ends early, at byte {}", path_, offset);
      out = out.subspan(count);
      offset += count;
    }
  }

 private:
  std::string path_;
  Descriptor fd_;
  uint64_t size_ = 0;
};

class LocalWritableFile final : public WritableFile {
 public:
  explicit LocalWritableFile(std::string path)
      : path_(std::move(path)), fd_(path_, O_WRONLY | O_CREAT | O_EXCL, "create") {}

  ~LocalWritableFile() override {
    if (!finished_) ::unlink(path_.c_str());
  }

  void Append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = ::write(fd_.get(), bytes.data(), bytes.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) FailErrno("write", path_);
      bytes.remove_prefix(count);
      unsynced_bytes_ += count;
    }
    // Start writeback early, so that Finish has little to wait for. Finish reports any failure.
    constexpr size_t kMaxUnsyncedBytes = size_t{2} << 20;
    if (unsynced_bytes_ < kMaxUnsyncedBytes) return;
    ::sync_file_range(fd_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    unsynced_bytes_ = 0;
  }

  void Finish() override {
    if (::fdatasync(fd_.get()) != 0) FailErrno("write", path_);
    SyncParent(path_);
    finished_ = true;
  }

 private:
  std::string path_;
  Descriptor fd_;
  size_t unsynced_bytes_ = 0;
  bool finished_ = false;
};

class LocalStore final : public ObjectStore {
 public:
  std::unique_ptr<ReadableFile> Open(const std::string& path) override {
    return std::make_unique<LocalReadableFile>(LocalPath(path));
  }

  std::unique_ptr<WritableFile> Create(const std::string& path) override {
    MakeFolders(std::string(Parent(path)));
    return std::make_unique<LocalWritableFile>(LocalPath(path));
  }

  PublishOutcome Publish(const std::string& path, std::string_view bytes) override {
    const std::string target = LocalPath(path);
    const std::string temporary = WriteTemporary(target, bytes);
    const int error = LinkIfAbsent(temporary, target);
    ::unlink(temporary.c_str());
    if (error == EEXIST) return PublishOutcome::kAlreadyExists;
    if (error == EIO) return PublishOutcome::kUnknown;
    errno = error;
    if (error != 0) FailErrno("create", path);
    try {
      SyncParent(target);
    } catch (const Error&) {
      return PublishOutcome::kUnknown;
    }
    return PublishOutcome::kDone;
  }

  void Replace(const std::string& path, std::string_view bytes) override {
    const std::string target = LocalPath(path);
    const std::string temporary = WriteTemporary(target, bytes);
    if (::rename(temporary.c_str(), target.c_str()) == 0) return SyncParent(target);
    const int error = errno;
    ::unlink(temporary.c_str());
    errno = error;
    FailErrno("replace", path);
  }

  std::optional<FileStatus> Stat(const std::string& path) override {
    struct stat status{};
    if (::stat(LocalPath(path).c_str(), &status) == 0) {
      return FileStatus{
          .path = path,
          .is_folder = S_ISDIR(status.st_mode),
          .size_bytes = static_cast<uint64_t>(status.st_size),
          .modified_ms = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000};
    }
    if (errno != ENOENT && errno != ENOTDIR) FailErrno("open", path);
    return std::nullopt;
  }

  std::vector<FileStatus> List(const std::string& folder) override { return ListAfter(folder, ""); }

  std::vector<FileStatus> ListAfter(const std::string& folder, const std::string& after) override {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(LocalPath(folder).c_str()),
                                                      ::closedir);
    if (!listing && (errno == ENOENT || errno == ENOTDIR)) return {};
    if (!listing) FailErrno("list", folder);
    std::vector<FileStatus> entries;
    for (;;) {
      errno = 0;
      const dirent* child = ::readdir(listing.get());
      if (child == nullptr) break;
      const std::string_view name = child->d_name;
      if (name == "." || name == ".." || name <= after) continue;
      if (auto entry = Stat(JoinPath(folder, name))) entries.push_back(std::move(*entry));
    }
    if (errno != 0) FailErrno("list", folder);
    std::ranges::sort(entries, {}, &FileStatus::path);
    return entries;
  }

  void Remove(const std::string& path) override {
    if (std::remove(LocalPath(path).c_str()) != 0 && errno != ENOENT) FailErrno("remove", path);
  }

 private:
  // Writes `bytes` to a hidden file beside `target`, and returns the path of that file.
  std::string WriteTemporary(const std::string& target, std::string_view bytes) {
    std::string temporary =
        JoinPath(Parent(target), Format(".{}.{}.tmp", FileName(target), RandomUuid()));
    WriteWhole(temporary, bytes);
    return temporary;
  }
};

}  // namespace

std::shared_ptr<ObjectStore> MakeLocalStore() { return std::make_shared<LocalStore>(); }

void SyncParent(const std::string& path) {
  const std::string folder = LocalPath(Parent(path));
  const Descriptor descriptor(folder, O_RDONLY | O_DIRECTORY, "sync");
  if (::fsync(descriptor.get()) == 0) return;
  // Some network and FUSE file systems have no such operation on a folder.
  if (errno != EINVAL && errno != EBADF && errno != ENOTSUP && errno != ENOSYS)
    FailErrno("sync", folder);
}

void MakeFolders(const std::string& folder) {
  const std::string path = LocalPath(folder);
  if (::access(path.c_str(), F_OK) == 0) return;
  if (errno != ENOENT || path == ".") FailErrno("open", path);
  MakeFolders(std::string(Parent(path)));
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) FailErrno("create", path);
  SyncParent(path);
}

}  // namespace tarn::storage
