#include "engine/duck/io/file_system.h"

#include "base/error.h"
#include "base/text.h"
#include "encoding/parquet/bounds.h"
#include "engine/duck/variant/stored.h"
#include "io/storage/glob.h"
#include "io/storage/path.h"

namespace tarn::duck {
namespace {

using Opener = dd::optional_ptr<dd::FileOpener>;

// A path without the prefix is one that a user passed to a built-in DuckDB reader, or to COPY.
bool HasStorePrefix(const std::string& path) { return path.starts_with(kStorePrefix); }

std::string StorePath(const std::string& path) {
  return HasStorePrefix(path) ? path.substr(strlen(kStorePrefix)) : path;
}

constexpr const char* kVariantsOption = "tarn_variants";
constexpr const char* kRowsOption = "tarn_rows";

// The legacy columns of the file that this thread opened last. They are passed this way because
// DuckDB's reader does not expose a footer's key-value metadata.
std::optional<parquet::LegacyColumns>& LastLegacyColumns() {
  thread_local std::optional<parquet::LegacyColumns> columns;
  return columns;
}

// Wraps a stored Parquet file so that DuckDB reads a checked and edited footer.
std::unique_ptr<storage::ReadableFile> ForDecoding(std::unique_ptr<storage::ReadableFile> stored,
                                                   const dd::OpenFileInfo& file) {
  const auto has = [&](const char* option) {
    return file.extended_info && file.extended_info->options.contains(option);
  };
  const auto edit = [&](std::string& footer) {
    if (has(kRowsOption))
      parquet::CheckRowCount(footer, file.extended_info->options[kRowsOption].GetValue<int64_t>());
    const bool had_unsound = parquet::DropUnsoundBounds(footer);
    LastLegacyColumns() = parquet::TakeLegacyColumns(footer);
    return (has(kVariantsOption) && parquet::EditSchema(footer, MarkVariants)) || had_unsound ||
           LastLegacyColumns().has_value();
  };
  return InFile(StorePath(file.path), [&] { return parquet::WithFooter(std::move(stored), edit); });
}

// Buffers the end of a file that is being finished, so that the footer can be edited. DuckDB opens
// the file itself and writes from any thread, so a handle finds its buffer by path in a global map.
class PendingFooter {
 public:
  PendingFooter(std::string path, const parquet::ParquetSchemaEdit& edit)
      : path_(std::move(path)), edit_(edit) {
    const std::scoped_lock lock(mutex);
    all[path_] = this;
  }
  PendingFooter(const PendingFooter&) = delete;
  PendingFooter& operator=(const PendingFooter&) = delete;
  ~PendingFooter() {
    const std::scoped_lock lock(mutex);
    all.erase(path_);
  }

  // Buffers `bytes`. Returns false if the file at `path` has no PendingFooter.
  static bool Hold(const std::string& path, std::string_view bytes) {
    const std::scoped_lock lock(mutex);
    const auto found = all.find(path);
    if (found != all.end()) found->second->bytes_ += bytes;
    return found != all.end();
  }

  // Edits the buffered footer, if there is any, and appends it to `file`.
  static void Release(const std::string& path, storage::WritableFile& file) {
    std::unique_lock lock(mutex);
    const auto found = all.find(path);
    if (found == all.end()) return;
    PendingFooter& footer = *found->second;
    lock.unlock();
    const int64_t before = std::ssize(footer.bytes_);
    parquet::AmendTail(footer.bytes_, footer.edit_);
    footer.growth_ = std::ssize(footer.bytes_) - before;
    file.Append(footer.bytes_);
  }

  int64_t growth() const { return growth_; }

 private:
  static inline std::mutex mutex;
  static inline std::map<std::string, PendingFooter*> all;

  std::string path_;
  const parquet::ParquetSchemaEdit& edit_;
  std::string bytes_;
  int64_t growth_ = 0;
};

struct Handle final : dd::FileHandle {
  using dd::FileHandle::FileHandle;

  void Close() override {
    const auto file = std::move(output);
    if (!file) return;
    PendingFooter::Release(GetPath(), *file);
    file->Finish();
  }

  std::unique_ptr<storage::ReadableFile> input;
  std::unique_ptr<storage::WritableFile> output;
  uint64_t position = 0;
};

class StoreFileSystem final : public dd::FileSystem {
 public:
  explicit StoreFileSystem(std::shared_ptr<storage::ObjectStore> store)
      : store_(std::move(store)) {}

  std::string GetName() const override { return "TarnFileSystem"; }
  bool CanHandleFile(const std::string& path) override {
    return HasStorePrefix(path) || storage::IsS3(path);
  }

  bool SupportsOpenFileExtended() const override { return true; }

  dd::unique_ptr<dd::FileHandle> OpenFileExtended(const dd::OpenFileInfo& file,
                                                  dd::FileOpenFlags flags, Opener) override {
    auto handle = dd::make_uniq<Handle>(*this, file.path, flags);
    if (flags.OpenForWriting()) {
      handle->output = HasStorePrefix(file.path) ? store_->Create(StorePath(file.path))
                                                 : store_->Overwrite(file.path);
      return handle;
    }
    // A user's file may have been replaced since the store last gave it.
    if (!HasStorePrefix(file.path) && !store_->Stat(file.path) && flags.ReturnNullIfNotExists())
      return nullptr;
    handle->input = store_->Open(StorePath(file.path));
    if (HasStorePrefix(file.path)) handle->input = ForDecoding(std::move(handle->input), file);
    return handle;
  }

  void Read(dd::FileHandle& handle, void* buffer, int64_t count, idx_t offset) override {
    handle.Cast<Handle>().input->ReadInto(offset,
                                          {static_cast<char*>(buffer), static_cast<size_t>(count)});
  }

  int64_t Read(dd::FileHandle& handle, void* buffer, int64_t count) override {
    uint64_t& position = handle.Cast<Handle>().position;
    count = std::clamp<int64_t>(GetFileSize(handle) - static_cast<int64_t>(position), 0, count);
    Read(handle, buffer, count, position);
    position += count;
    return count;
  }

  int64_t Write(dd::FileHandle& handle, void* buffer, int64_t count) override {
    auto& file = handle.Cast<Handle>();
    const std::string_view bytes(static_cast<const char*>(buffer), count);
    if (!PendingFooter::Hold(file.GetPath(), bytes)) file.output->Append(bytes);
    file.position += count;
    return count;
  }

  void AbortFileWrite(dd::FileHandle& handle) override { handle.Cast<Handle>().output.reset(); }

  int64_t GetFileSize(dd::FileHandle& handle) override {
    const auto& file = handle.Cast<Handle>();
    return static_cast<int64_t>(file.input ? file.input->size() : file.position);
  }

  void Seek(dd::FileHandle& handle, idx_t offset) override {
    handle.Cast<Handle>().position = offset;
  }
  idx_t SeekPosition(dd::FileHandle& handle) override { return handle.Cast<Handle>().position; }
  bool CanSeek() override { return true; }
  bool OnDiskFile(dd::FileHandle& handle) override {
    return !storage::IsS3(StorePath(handle.GetPath()));
  }
  void FileSync(dd::FileHandle&) override {}

  // DuckDB merges two reads if reading the gap between them costs less than another request.
  bool TryGetNetworkThroughput(dd::FileHandle& handle,
                               dd::NetworkThroughputEstimate& estimate) override {
    estimate = {.latency_seconds = 0.02, .bandwidth_bytes_per_s = 80e6};
    return !OnDiskFile(handle);
  }
  bool IsPipe(const std::string&, Opener) override { return false; }

  // Files never change, so their modification times are irrelevant.
  dd::timestamp_t GetLastModifiedTime(dd::FileHandle&) override { return dd::timestamp_t(0); }

  // The size distinguishes a file whose footer has been edited from the same file as it is stored.
  std::string GetVersionTag(dd::FileHandle& handle) override {
    return std::to_string(GetFileSize(handle));
  }

  bool FileExists(const std::string& path, Opener) override {
    const auto entry = store_->Stat(StorePath(path));
    return entry && !entry->is_folder;
  }
  bool DirectoryExists(const std::string& path, Opener) override {
    const auto entry = store_->Stat(StorePath(path));
    return entry && entry->is_folder;
  }
  // Folders need not be created: a folder exists as long as it has files.
  void CreateDirectory(const std::string&, Opener) override {}
  bool CreateDirectoryExtended(const std::string&, const dd::CreateDirectoryOptions&,
                               Opener) override {
    return false;
  }
  void CreateDirectoriesRecursive(const std::string&, Opener) override {}

  bool ListFiles(const std::string& folder,
                 const std::function<void(const std::string&, bool)>& visit,
                 dd::FileOpener*) override {
    for (const storage::FileStatus& entry : store_->List(StorePath(folder))) {
      if (!entry.path.ends_with('/'))
        visit(std::string(storage::FileName(entry.path)), entry.is_folder);
    }
    return true;
  }

  void RemoveFile(const std::string& path, Opener) override { store_->Remove(StorePath(path)); }

  dd::vector<dd::OpenFileInfo> Glob(const std::string& path, dd::FileOpener*) override {
    if (HasStorePrefix(path)) return {path};
    if (!storage::HasWildcard(path))
      return FileExists(path, nullptr) ? dd::vector<dd::OpenFileInfo>{path}
                                       : dd::vector<dd::OpenFileInfo>();
    const std::string root = storage::GlobRoot(path);
    const storage::GlobPattern glob{.steps = Split(path.substr(root.size()), '/')};
    // Only S3 paths come here, and S3 lists a whole tree in fewer requests than folder by folder.
    const bool is_deep = glob.steps.size() > 1 || glob.steps[0] == "**";
    dd::vector<dd::OpenFileInfo> files;
    for (const storage::FileStatus& entry :
         is_deep ? store_->ListFiles(root) : store_->List(root)) {
      if (!entry.is_folder && glob.Matches(Split(entry.path.substr(root.size()), '/')))
        files.emplace_back(entry.path);
    }
    return files;
  }

 private:
  std::shared_ptr<storage::ObjectStore> store_;
};

}  // namespace

void ExpectVariants(dd::OpenFileInfo& file) {
  file.extended_info->options[kVariantsOption] = Value::BOOLEAN(true);
}

void ExpectRows(dd::OpenFileInfo& file, int64_t count) {
  file.extended_info->options[kRowsOption] = Value::BIGINT(count);
}

std::optional<parquet::LegacyColumns> FindLegacyColumns(const std::function<void()>& open) {
  LastLegacyColumns().reset();
  open();
  return std::exchange(LastLegacyColumns(), std::nullopt);
}

int64_t FinishWithSchema(const std::string& path, const parquet::ParquetSchemaEdit& edit,
                         const std::function<void()>& finish) {
  // NOLINTNEXTLINE(misc-const-correctness): the file's handle changes the footer
  PendingFooter footer(kStorePrefix + path, edit);
  finish();
  return footer.growth();
}

void RegisterFileSystem(dd::DatabaseInstance& db, std::shared_ptr<storage::ObjectStore> store) {
  db.GetFileSystem().RegisterSubSystem(dd::make_uniq<StoreFileSystem>(std::move(store)));
}

}  // namespace tarn::duck
