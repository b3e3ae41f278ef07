// Tests full disks, file systems with unusual behaviour, and catalog locks that others hold.

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "base/text.h"
#include "catalog/sqlite/connection.h"
#include "io/storage/local/store.h"
#include "io/storage/routed_store.h"
#include "support/workspace.h"

namespace {

enum class Oddity : uint8_t { kNone, kRepeatsLinks, kLacksLinks, kCannotSyncFolders };
std::atomic<Oddity> oddity = Oddity::kNone;

}  // namespace

// The linker sends Tarn's calls here; see tests/CMakeLists.txt.
int RealLink(const char* from, const char* to) __asm__("__real_link");
int WrappedLink(const char* from, const char* to) __asm__("__wrap_link");
int RealSync(int fd) __asm__("__real_fsync");
int WrappedSync(int fd) __asm__("__wrap_fsync");

int WrappedLink(const char* from, const char* to) {
  if (oddity == Oddity::kRepeatsLinks) RealLink(from, to);
  if (oddity != Oddity::kLacksLinks) return RealLink(from, to);
  errno = EPERM;
  return -1;
}

int WrappedSync(int fd) {
  struct stat status{};
  if (oddity != Oddity::kCannotSyncFolders || ::fstat(fd, &status) != 0 || !S_ISDIR(status.st_mode))
    return RealSync(fd);
  errno = EINVAL;
  return -1;
}

namespace tarn::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class FileSystem : public OnBothFormats {
 protected:
  ~FileSystem() override { oddity = Oddity::kNone; }
};
INSTANTIATE_TEST_SUITE_P(Both, FileSystem, testing::ValuesIn(kFormats), FormatName);

TEST_P(FileSystem, EachWriteHappensOnceWhateverItsOddity) {
  for (const Oddity one :
       {Oddity::kRepeatsLinks, Oddity::kLacksLinks, Oddity::kCannotSyncFolders}) {
    Workspace workspace({}, GetParam());
    oddity = one;
    workspace.RunScript(R"(CREATE TABLE t AS SELECT range AS id, 0 AS n FROM range(10);
      UPDATE t SET n = n + 1 WHERE id = 3; INSERT INTO t VALUES (10, 10))");
    EXPECT_EQ(workspace.Value("SELECT count(*), sum(n) FROM t"), "11 | 11");
  }
}

// Refuses new files until one has been removed.
class FullDisk final : public storage::ObjectStore {
 public:
  // clang-format off
  std::unique_ptr<storage::ReadableFile> Open(const std::string& path) override { return disk_->Open(path); }
  std::unique_ptr<storage::WritableFile> Create(const std::string& path) override { return WithRoom().Create(path); }
  storage::PublishOutcome Publish(const std::string& path, std::string_view bytes) override { return WithRoom().Publish(path, bytes); }
  void Replace(const std::string& path, std::string_view bytes) override { WithRoom().Replace(path, bytes); }
  std::optional<storage::FileStatus> Stat(const std::string& path) override { return disk_->Stat(path); }
  std::vector<storage::FileStatus> List(const std::string& folder) override { return disk_->List(folder); }
  // clang-format on
  void Remove(const std::string& path) override {
    if (disk_->Stat(path)) is_full = false;
    disk_->Remove(path);
  }

  bool is_full = false;

 private:
  ObjectStore& WithRoom() {
    if (is_full) Fail(sqlstate::kDiskFull, "No space left on device");
    return *disk_;
  }

  const std::shared_ptr<ObjectStore> disk_ = storage::MakeLocalStore();
};

constexpr const char* kTwoVersions =
    "CREATE TABLE t AS SELECT 'old' AS v; INSERT OVERWRITE t VALUES ('new')";
constexpr const char* kCountDataFiles = "SELECT count(*) FROM glob('warehouse/**/*.parquet')";

TEST_P(FileSystem, AVacuumMakesRoomOnAFullDiskForItsOwnCommit) {
  const auto disk = std::make_shared<FullDisk>();
  Workspace workspace({.store = disk}, GetParam());
  workspace.RunScript(kTwoVersions);
  disk->is_full = true;
  workspace.Run("VACUUM t RETAIN 0 HOURS");
  EXPECT_EQ(workspace.Value(kCountDataFiles), "1");
  EXPECT_EQ(workspace.Rows("FROM CHANGES(t)"), Lines{"new"});
}

// Under `ulimit -f 0` no file can be written, not even the catalog, however many are removed.
TEST_P(FileSystem, FilesAreRemovedThoughNothingCanBeWritten) {
  Workspace workspace({}, GetParam());
  workspace.RunScript(kTwoVersions);
  const auto without_room = [](const char* sql) {
    return RunShell(Format("(trap '' XFSZ; ulimit -f 0; tarn -c '{}' 2>&1) | cat", sql)).out;
  };
  without_room("VACUUM t RETAIN 0 HOURS");
  EXPECT_EQ(workspace.Value(kCountDataFiles), "1");
  EXPECT_EQ(workspace.Rows("FROM t"), Lines{"new"});
  workspace.Run("VACUUM t RETAIN 0 HOURS");
  EXPECT_EQ(workspace.Rows("FROM CHANGES(t)"), Lines{"new"});

  EXPECT_THAT(without_room("DROP TABLE t PURGE"), HasSubstr("DROP TABLE lake.default.t removes"));
  EXPECT_EQ(FilesUnder("warehouse/default").size(), 0);
  workspace.Run("DROP TABLE t");
}

// Stands in for a second copy of SQLite in the process. It uses SQLite's default VFS, which takes
// POSIX locks.
class OtherSqlite {
 public:
  OtherSqlite() { sqlite3_open("warehouse/catalog.db", &db_); }
  OtherSqlite(const OtherSqlite&) = delete;
  OtherSqlite& operator=(const OtherSqlite&) = delete;
  ~OtherSqlite() { sqlite3_close(db_); }

  int Run(const char* sql) { return sqlite3_exec(db_, sql, nullptr, nullptr, nullptr); }

 private:
  sqlite3* db_ = nullptr;
};

// Asks the kernel about a lock. Only F_OFD_GETLK shows a process its own POSIX locks.
bool IsLocked(int fd, int command) {
  flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return ::fcntl(fd, command, &lock) == 0 && lock.l_type != F_UNLCK;
}

TEST(CatalogLocks, AnotherCopyOfSqliteInTheProcessSeesOursAndKeepsItsOwn) {
  Workspace workspace;
  workspace.Run("CREATE TABLE t (a INT)");
  const int fd = ::open("warehouse/catalog.db", O_RDWR);
  {
    catalog::Sqlite ours("warehouse/catalog.db");
    const catalog::Sqlite::Transaction transaction(ours);
    EXPECT_TRUE(IsLocked(fd, F_GETLK));
  }
  EXPECT_FALSE(IsLocked(fd, F_OFD_GETLK));
  flock reserved{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 0x40000001, .l_len = 1};
  ASSERT_EQ(::fcntl(fd, F_SETLK, &reserved), 0);
  EXPECT_EQ(workspace.Value("SELECT count(*) FROM t"), "0");
  workspace.Reopen();
  EXPECT_TRUE(IsLocked(fd, F_OFD_GETLK));
  ::close(fd);
}

TEST(CatalogLocks, WritersExcludeEachOtherInEitherJournalMode) {
  for (const char* mode : {"PRAGMA journal_mode = DELETE", "PRAGMA journal_mode = WAL"}) {
    Workspace workspace;
    workspace.Run("CREATE TABLE t (a INT)");
    OtherSqlite other;
    ASSERT_EQ(other.Run(mode), SQLITE_OK);
    workspace.Run("INSERT INTO t VALUES (1)");
    ASSERT_EQ(other.Run("UPDATE iceberg_tables SET table_name = 'u'"), SQLITE_OK);
    EXPECT_EQ(workspace.Value("FROM u"), "1");

    catalog::Sqlite ours("warehouse/catalog.db");
    ours.Query("PRAGMA busy_timeout = 0");
    ASSERT_EQ(other.Run("BEGIN IMMEDIATE"), SQLITE_OK);
    EXPECT_THAT(ErrorOf([&] { ours.Query("BEGIN IMMEDIATE"); }), StartsWith("[58030]")) << mode;
    ASSERT_EQ(other.Run("COMMIT"), SQLITE_OK);
    const catalog::Sqlite::Transaction transaction(ours);
    EXPECT_EQ(other.Run("BEGIN IMMEDIATE"), SQLITE_BUSY) << mode;
  }
}

}  // namespace
}  // namespace tarn::test
