#include "io/storage/local/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/hash.h"
#include "base/ids.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"

namespace tarn::storage {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A file's modification time is when the file was last used. Files in use are never evicted, since
// tables that evicted each other's files would be slower than tables without a cache.
constexpr auto kIdleAge = 1h;
constexpr auto kMaxAge = 7 * 24h;

// Eviction looks only in folders with this extension, in case something else lies in the cache.
constexpr const char* kTableExtension = ".cache";

// Nothing if there is no such file.
std::optional<fs::file_time_type::duration> AgeOf(const fs::path& path) {
  std::error_code error;
  const fs::file_time_type modified = fs::last_write_time(path, error);
  if (error) return std::nullopt;
  return fs::file_time_type::clock::now() - modified;
}

std::vector<fs::path> Children(const fs::path& folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator child(folder, error); child != fs::directory_iterator();
       child.increment(error))
    children.push_back(child->path());
  return children;
}

// This file's presence says that the last file of its kind could not be written.
std::string FailureMarker(const std::string& folder, const std::string& kind) {
  return JoinPath(folder, kind + ".failed");
}

}  // namespace

LocalCache::Writer::Writer(LocalCache& cache, std::string folder, std::string kind)
    : cache_(cache),
      folder_(std::move(folder)),
      kind_(std::move(kind)),
      temporary_(JoinPath(folder_, RandomUuid() + ".tmp")),
      fd_(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) {}

LocalCache::Writer::~Writer() {
  if (fd_ >= 0) ::close(fd_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

bool LocalCache::Writer::Append(std::string_view bytes) {
  if (fd_ >= 0 && cache_.Claim(bytes.size()) &&
      ::write(fd_, bytes.data(), bytes.size()) == std::ssize(bytes))
    return true;
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
  ::unlink(temporary_.c_str());
  std::ofstream(FailureMarker(folder_, kind_)) << '\n';
  return false;
}

// The rename fails if the table's folder has been cleared meanwhile. So a file that was begun
// before an erasure cannot appear after it.
bool LocalCache::Writer::Publish(const std::string& name) {
  if (fd_ < 0 || ::rename(temporary_.c_str(), JoinPath(folder_, name).c_str()) != 0) return false;
  temporary_.clear();
  return true;
}

std::string LocalCache::FolderOf(const std::string& table) const {
  // A UUID is text from a table's metadata, which cannot be trusted in a path.
  return JoinPath(folder_, Format("{:016x}{}", Hash(table), kTableExtension));
}

std::vector<std::string> LocalCache::List(const std::string& table, const std::string& kind) const {
  std::vector<std::string> names;
  if (limit_bytes_ == 0) return names;
  for (const fs::path& path : Children(FolderOf(table))) {
    if (std::string name = path.filename(); name.starts_with(kind + "-"))
      names.push_back(std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

std::unique_ptr<ReadableFile> LocalCache::Open(const std::string& table,
                                               const std::string& name) const try {
  const std::string path = JoinPath(FolderOf(table), name);
  if (AgeOf(path) > 10min) ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return MakeLocalStore()->Open(path);
} catch (const Error&) {
  return nullptr;
}

std::unique_ptr<LocalCache::Writer> LocalCache::Create(const std::string& table,
                                                       const std::string& kind) {
  return std::make_unique<Writer>(*this, FolderOf(table), kind);
}

void LocalCache::Remove(const std::string& table, const std::string& name) {
  ::unlink(JoinPath(FolderOf(table), name).c_str());
}

bool LocalCache::IsWorthBuilding(const std::string& table, const std::string& kind, uint64_t cost,
                                 uint64_t price) {
  if (limit_bytes_ == 0) return false;
  const std::string folder = FolderOf(table);
  const std::string costs = JoinPath(folder, kind + ".cost");
  uint64_t paid = 0;
  std::ifstream(costs) >> paid;
  if (paid > price / 2)
    return ::access(folder.c_str(), W_OK) == 0 &&
           AgeOf(FailureMarker(folder, kind)).value_or(kIdleAge) >= kIdleAge;
  // Backup programs leave out a folder that has this tag: https://bford.info/cachedir/
  if (::mkdir(folder_.c_str(), 0777) == 0)
    std::ofstream(JoinPath(folder_, "CACHEDIR.TAG"))
        << "Signature: 8a477f597d28d172789f06886806bc55\n";
  ::mkdir(folder.c_str(), 0700);
  std::ofstream(costs) << paid + cost << '\n';
  return false;
}

void LocalCache::Clear(const std::string& table) {
  const std::string folder = FolderOf(table);
  std::error_code error;
  // Another process may add or remove a file meanwhile.
  for (int attempt = 0; attempt < 10; ++attempt) {
    fs::remove_all(folder, error);
    if (!error || error == std::errc::not_a_directory) return;
  }
  Fail(sqlstate::kIo,
       "Cannot remove '{}', which holds cached copies of the table's rows: {}. "
       "Remove that folder as its owner, and run the statement again.",
       folder, error.message());
}

bool LocalCache::Claim(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (room_bytes_ < bytes) {
    // Other processes write too, so one measurement is trusted for only a part of the limit.
    const uint64_t step_bytes = std::max(bytes, limit_bytes_ / 32);
    room_bytes_ = std::min(MeasureRoom(step_bytes), step_bytes);
  }
  if (room_bytes_ < bytes) return false;
  room_bytes_ -= bytes;
  return true;
}

uint64_t LocalCache::MeasureRoom(uint64_t wanted_bytes) const {
  std::vector<std::tuple<fs::file_time_type::duration, uint64_t, fs::path>> idle;
  uint64_t used_bytes = 0;
  std::error_code error;
  for (const fs::path& table : Children(folder_)) {
    if (table.extension() != kTableExtension) continue;
    for (fs::path& path : Children(table)) {
      const uint64_t size_bytes = fs::file_size(path, error);
      if (error) continue;
      used_bytes += size_bytes;
      // Evicting a table's costs would free no room.
      if (const auto age = AgeOf(path); age >= (path.extension() == ".cost" ? kMaxAge : kIdleAge))
        idle.emplace_back(*age, size_bytes, std::move(path));
    }
  }
  // The warehouse needs the same disk, so the cache takes at most a quarter of the free space.
  const fs::space_info space = fs::space(folder_, error);
  if (error) return 0;
  const uint64_t limit_bytes = std::min<uint64_t>(limit_bytes_, (space.available + used_bytes) / 4);
  std::ranges::sort(idle, std::greater());
  for (const auto& [age, size_bytes, path] : idle) {
    if (age < kMaxAge && used_bytes + wanted_bytes <= limit_bytes) break;
    if (fs::remove(path, error)) used_bytes -= size_bytes;
    // This succeeds only if the table's folder is now empty.
    ::rmdir(path.parent_path().c_str());
  }
  return limit_bytes - std::min(limit_bytes, used_bytes);
}

}  // namespace tarn::storage
