#include "support/memory_store.h"

#include "base/error.h"
#include "base/time.h"
#include "io/storage/path.h"

namespace tarn::test {
namespace {

std::string KeyOf(const std::string& path) { return std::string(storage::WithoutFileScheme(path)); }

struct Reader final : storage::ReadableFile {
  explicit Reader(std::shared_ptr<const std::string> bytes) : bytes(std::move(bytes)) {}

  uint64_t size() const override { return bytes->size(); }
  void ReadInto(uint64_t offset, std::span<char> out) const override {
    if (offset > size() || bytes->copy(out.data(), out.size(), offset) < out.size())
      Fail(sqlstate::kCorrupt, "The file ends early, at byte {}", size());
  }

  std::shared_ptr<const std::string> bytes;
};

struct Writer final : storage::WritableFile {
  Writer(MemoryStore& store, std::string path) : store(store), path(std::move(path)) {}

  void Append(std::string_view more) override { bytes += more; }
  void Finish() override {
    if (store.Publish(path, bytes) != storage::PublishOutcome::kDone)
      Fail(sqlstate::kFileExists, "Cannot create '{}': it exists", path);
  }

  MemoryStore& store;
  std::string path;
  std::string bytes;
};

}  // namespace

std::unique_ptr<storage::ReadableFile> MemoryStore::FileOf(std::string bytes) {
  return std::make_unique<Reader>(std::make_shared<std::string>(std::move(bytes)));
}

void MemoryStore::Put(const std::string& path, std::string bytes, int64_t modified_ms) {
  const std::scoped_lock lock(mutex_);
  files_[KeyOf(path)] = {std::make_shared<std::string>(std::move(bytes)), modified_ms};
}

std::unique_ptr<storage::ReadableFile> MemoryStore::Open(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = files_.find(KeyOf(path));
  if (found == files_.end())
    FailOnFile(sqlstate::kNoFile, path, "Cannot open '{}': no such file", path);
  return std::make_unique<Reader>(found->second.bytes);
}

std::unique_ptr<storage::WritableFile> MemoryStore::Create(const std::string& path) {
  return std::make_unique<Writer>(*this, path);
}

storage::PublishOutcome MemoryStore::Publish(const std::string& path, std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  const File file{std::make_shared<std::string>(bytes), NowMillis()};
  return files_.emplace(KeyOf(path), file).second ? storage::PublishOutcome::kDone
                                                  : storage::PublishOutcome::kAlreadyExists;
}

void MemoryStore::Replace(const std::string& path, std::string_view bytes) {
  Put(path, std::string(bytes), NowMillis());
}

std::optional<storage::FileStatus> MemoryStore::Stat(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = files_.find(KeyOf(path)); found != files_.end())
    return storage::FileStatus{path, false, found->second.bytes->size(), found->second.modified_ms};
  const std::string prefix = storage::JoinPath(KeyOf(path), "");
  const auto inside = files_.lower_bound(prefix);
  if (inside == files_.end() || !inside->first.starts_with(prefix)) return std::nullopt;
  return storage::FileStatus{path, true};
}

std::vector<storage::FileStatus> MemoryStore::List(const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  const std::string prefix = storage::JoinPath(KeyOf(folder), "");
  std::vector<storage::FileStatus> entries;
  for (auto file = files_.lower_bound(prefix);
       file != files_.end() && file->first.starts_with(prefix); ++file) {
    const std::string_view rest = std::string_view(file->first).substr(prefix.size());
    const std::string_view name = rest.substr(0, rest.find('/'));
    std::string path = storage::JoinPath(folder, name);
    if (!entries.empty() && entries.back().path == path) continue;
    entries.push_back(
        {std::move(path), name != rest, file->second.bytes->size(), file->second.modified_ms});
  }
  return entries;
}

void MemoryStore::Remove(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  files_.erase(KeyOf(path));
}

}  // namespace tarn::test
