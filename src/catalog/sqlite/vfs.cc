#include "catalog/sqlite/vfs.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "io/storage/local/store.h"

namespace tarn::catalog {
namespace {

// A range of bytes to lock. The constants are the ranges that every build of SQLite locks, in a
// database and in the index of its write-ahead log.
struct Range {
  off_t start;
  off_t length;
};
constexpr Range kPending{0x40000000, 1};
constexpr Range kReserved{0x40000001, 1};
constexpr Range kShared{0x40000002, 510};
constexpr Range kWholeFile{0, 0};
constexpr off_t kFirstIndexLock = 120;
constexpr Range kIndexInUse{128, 1};

// Returns SQLITE_OK, SQLITE_BUSY or an I/O error.
int SetLock(int fd, short type, Range range) {
  flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = range.start, .l_len = range.length};
  if (::fcntl(fd, F_OFD_SETLK, &lock) == 0) return SQLITE_OK;
  return errno == EAGAIN || errno == EACCES ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

// The type of a lock that someone else holds on `range`, or F_UNLCK. A failure counts as a write
// lock.
short ConflictingLock(int fd, Range range) {
  flock lock{
      .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = range.start, .l_len = range.length};
  return ::fcntl(fd, F_OFD_GETLK, &lock) == 0 ? lock.l_type : short{F_WRLCK};
}

// Avoids descriptors 0 to 2, which would receive whatever the program prints.
int OpenFile(const char* path, int flags, mode_t mode) {
  const int fd = ::open(path, flags | O_CLOEXEC, mode);
  if (fd < 0 || fd > STDERR_FILENO) return fd;
  const int moved = ::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(fd);
  return moved;
}

// Closing a descriptor would release the POSIX locks of another copy of SQLite in this process. So
// the descriptor stays open until a call finds that nobody holds a lock on its file.
void CloseWhenUnlocked(int fd) {
  static std::mutex mutex;
  static std::vector<int>& waiting = *new std::vector<int>();
  const std::scoped_lock lock(mutex);
  waiting.push_back(fd);
  std::erase_if(waiting, [](int old) {
    if (ConflictingLock(old, kWholeFile) != F_UNLCK) return false;
    ::close(old);
    return true;
  });
}

// An open database. Journals take no locks, and are left to SQLite's default VFS.
struct File : sqlite3_file {
  const char* path;
  int fd;
  // A forked child shares the owner's locks, and must not release them.
  pid_t owner = ::getpid();
  int level = SQLITE_LOCK_NONE;
  int index_fd = -1;
  std::vector<std::span<char>> regions;  // The mapped parts of the write-ahead log's index.
};

File& Of(sqlite3_file* file) { return *static_cast<File*>(file); }

void Release(const File& file, int fd) {
  if (file.owner == ::getpid()) SetLock(fd, F_UNLCK, kWholeFile);
  CloseWhenUnlocked(fd);
}

int Read(sqlite3_file* file, void* data, int size, sqlite3_int64 offset) {
  for (std::span out(static_cast<char*>(data), size); !out.empty();) {
    const ssize_t count = ::pread(Of(file).fd, out.data(), out.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SQLITE_IOERR_READ;
    if (count == 0) {
      std::ranges::fill(out, 0);
      return SQLITE_IOERR_SHORT_READ;
    }
    out = out.subspan(count);
    offset += count;
  }
  return SQLITE_OK;
}

int Write(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  for (std::span in(static_cast<const char*>(data), size); !in.empty();) {
    const ssize_t count = ::pwrite(Of(file).fd, in.data(), in.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count == 0 || errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    in = in.subspan(count);
    offset += count;
  }
  return SQLITE_OK;
}

int Truncate(sqlite3_file* file, sqlite3_int64 size) {
  return ::ftruncate(Of(file).fd, size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

int Sync(sqlite3_file* file, int) {
  return ::fdatasync(Of(file).fd) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

int Size(sqlite3_file* file, sqlite3_int64* size) {
  struct stat status{};
  if (::fstat(Of(file).fd, &status) != 0) return SQLITE_IOERR_FSTAT;
  *size = status.st_size;
  return SQLITE_OK;
}

int Lock(sqlite3_file* base, int level) {
  File& file = Of(base);
  if (file.level >= level) return SQLITE_OK;
  int code = SQLITE_OK;
  if (level == SQLITE_LOCK_SHARED) {
    // A waiting writer holds the pending byte, which keeps new readers out.
    code = SetLock(file.fd, F_RDLCK, kPending);
    if (code == SQLITE_OK) code = SetLock(file.fd, F_RDLCK, kShared);
    SetLock(file.fd, F_UNLCK, kPending);
  } else if (level == SQLITE_LOCK_RESERVED) {
    code = SetLock(file.fd, F_WRLCK, kReserved);
  } else {
    // SQLite goes straight from shared to exclusive to roll back a hot journal. That must not look
    // like a writer, so it skips the pending byte.
    if (file.level == SQLITE_LOCK_RESERVED) {
      code = SetLock(file.fd, F_WRLCK, kPending);
      if (code == SQLITE_OK) file.level = SQLITE_LOCK_PENDING;
    }
    if (code == SQLITE_OK) code = SetLock(file.fd, F_WRLCK, kShared);
  }
  if (code == SQLITE_OK) file.level = level;
  return code;
}

int Unlock(sqlite3_file* base, int level) {
  File& file = Of(base);
  if (file.level <= level || file.owner != ::getpid()) return SQLITE_OK;
  file.level = level;
  const int code = SetLock(file.fd, level == SQLITE_LOCK_SHARED ? F_RDLCK : F_UNLCK, kShared);
  return code == SQLITE_OK ? SetLock(file.fd, F_UNLCK, {kPending.start, 2}) : code;
}

int CheckReserved(sqlite3_file* base, int* is_reserved) {
  const File& file = Of(base);
  *is_reserved =
      int{file.level > SQLITE_LOCK_SHARED || ConflictingLock(file.fd, kReserved) != F_UNLCK};
  return SQLITE_OK;
}

// SQLite refuses to write to a database that has been moved or removed since it was opened.
int Control(sqlite3_file* file, int operation, void* argument) {
  if (operation != SQLITE_FCNTL_HAS_MOVED) return SQLITE_NOTFOUND;
  struct stat opened{};
  struct stat named{};
  *static_cast<int*>(argument) =
      int{::fstat(Of(file).fd, &opened) != 0 || ::stat(Of(file).path, &named) != 0 ||
          named.st_ino != opened.st_ino};
  return SQLITE_OK;
}

std::string IndexPath(const File& file) { return std::string(file.path) + "-shm"; }

// Opens the write-ahead log's index, since another program may have put the database into WAL mode.
// The first connection to open the index truncates it.
int OpenIndex(File& file) {
  struct stat database{};
  if (::fstat(file.fd, &database) != 0) return SQLITE_IOERR_FSTAT;
  const int fd = OpenFile(IndexPath(file).c_str(), O_RDWR | O_CREAT, database.st_mode & 0777);
  if (fd < 0) return SQLITE_CANTOPEN;
  const short held = ConflictingLock(fd, kIndexInUse);
  int code = held == F_WRLCK ? SQLITE_BUSY : SQLITE_OK;
  if (held == F_UNLCK) code = SetLock(fd, F_WRLCK, kIndexInUse);
  if (held == F_UNLCK && code == SQLITE_OK && ::ftruncate(fd, 0) != 0) code = SQLITE_IOERR_SHMOPEN;
  if (code == SQLITE_OK) code = SetLock(fd, F_RDLCK, kIndexInUse);
  if (code == SQLITE_OK) file.index_fd = fd;
  if (code != SQLITE_OK) Release(file, fd);
  return code;
}

int MapIndex(sqlite3_file* base, int region, int size, int extends, void volatile** address) {
  File& file = Of(base);
  *address = nullptr;
  if (const int code = file.index_fd < 0 ? OpenIndex(file) : SQLITE_OK; code != SQLITE_OK)
    return code;
  while (std::ssize(file.regions) <= region) {
    const off_t start = std::ssize(file.regions) * size;
    if (::lseek(file.index_fd, 0, SEEK_END) < start + size) {
      if (extends == 0) return SQLITE_OK;
      if (::posix_fallocate(file.index_fd, start, size) != 0) return SQLITE_IOERR_SHMSIZE;
    }
    void* mapped = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.index_fd, start);
    if (mapped == MAP_FAILED) return SQLITE_IOERR_SHMMAP;
    file.regions.emplace_back(static_cast<char*>(mapped), size);
  }
  *address = file.regions[region].data();
  return SQLITE_OK;
}

int LockIndex(sqlite3_file* file, int first, int count, int flags) {
  const int type = (flags & SQLITE_SHM_UNLOCK) != 0   ? F_UNLCK
                   : (flags & SQLITE_SHM_SHARED) != 0 ? F_RDLCK
                                                      : F_WRLCK;
  return SetLock(Of(file).index_fd, static_cast<short>(type), {kFirstIndexLock + first, count});
}

int CloseIndex(sqlite3_file* base, int removes) {
  File& file = Of(base);
  if (file.index_fd < 0) return SQLITE_OK;
  for (const std::span<char> region : file.regions) ::munmap(region.data(), region.size());
  file.regions.clear();
  if (removes != 0) ::unlink(IndexPath(file).c_str());
  Release(file, file.index_fd);
  file.index_fd = -1;
  return SQLITE_OK;
}

int Close(sqlite3_file* file) {
  CloseIndex(file, 0);
  Release(Of(file), Of(file).fd);
  Of(file).~File();
  return SQLITE_OK;
}

constexpr sqlite3_io_methods kMethods = {
    .iVersion = 2,
    .xClose = Close,
    .xRead = Read,
    .xWrite = Write,
    .xTruncate = Truncate,
    .xSync = Sync,
    .xFileSize = Size,
    .xLock = Lock,
    .xUnlock = Unlock,
    .xCheckReservedLock = CheckReserved,
    .xFileControl = Control,
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = MapIndex,
    .xShmLock = LockIndex,
    .xShmBarrier = [](sqlite3_file*) { std::atomic_thread_fence(std::memory_order_seq_cst); },
    .xShmUnmap = CloseIndex};

int Open(sqlite3_vfs*, const char* path, sqlite3_file* file, int flags, int* granted) {
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0 || path == nullptr) {
    sqlite3_vfs* default_vfs = sqlite3_vfs_find("unix");
    return default_vfs->xOpen(default_vfs, path, file, flags, granted);
  }
  file->pMethods = nullptr;
  int fd = OpenFile(path, O_RDWR | O_CREAT, 0644);
  if (fd < 0 && (errno == EACCES || errno == EROFS || errno == EPERM)) {
    fd = OpenFile(path, O_RDONLY, 0);
    flags = (flags & ~(SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)) | SQLITE_OPEN_READONLY;
  }
  if (fd < 0) return SQLITE_CANTOPEN;
  if (granted != nullptr) *granted = flags;
  new (file) File{{&kMethods}, path, fd};
  return SQLITE_OK;
}

// The default VFS fails on a file system that cannot sync a folder, which SyncParent tolerates.
int Delete(sqlite3_vfs*, const char* path, int flushes_folder) {
  sqlite3_vfs* default_vfs = sqlite3_vfs_find("unix");
  const int code = default_vfs->xDelete(default_vfs, path, 0);
  if (code != SQLITE_OK || flushes_folder == 0) return code;
  try {
    storage::SyncParent(path);
    return SQLITE_OK;
  } catch (const Error&) {
    return SQLITE_IOERR_DIR_FSYNC;
  }
}

}  // namespace

const char* SqliteVfs() {
  static sqlite3_vfs vfs = [] {
    sqlite3_vfs made = *sqlite3_vfs_find("unix");
    made.zName = "tarn";
    made.szOsFile = std::max<int>(made.szOsFile, sizeof(File));
    made.xOpen = Open;
    made.xDelete = Delete;
    return made;
  }();
  static std::once_flag is_registered;
  std::call_once(is_registered, sqlite3_vfs_register, &vfs, 0);
  return vfs.zName;
}

}  // namespace tarn::catalog
