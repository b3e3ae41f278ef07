#include "bridge/file_system.h"

#include "base/error.h"

namespace tarn::bridge {
namespace {

using Opener = dd::optional_ptr<dd::FileOpener>;

std::string StorePath(const std::string& path) { return path.substr(strlen(kStorePrefix)); }

struct Handle final : dd::FileHandle {
  using dd::FileHandle::FileHandle;

  void Close() override {
    if (const auto file = std::move(output)) file->Finish();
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
  bool CanHandleFile(const std::string& path) override { return path.starts_with(kStorePrefix); }

  dd::unique_ptr<dd::FileHandle> OpenFile(const std::string& path, dd::FileOpenFlags flags,
                                          Opener) override {
    auto handle = dd::make_uniq<Handle>(*this, path, flags);
    if (flags.OpenForWriting()) {
      handle->output = store_->Create(StorePath(path));
    } else {
      handle->input = store_->Open(StorePath(path));
    }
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
    file.output->Append({static_cast<const char*>(buffer), static_cast<size_t>(count)});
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
  bool OnDiskFile(dd::FileHandle&) override { return true; }
  bool IsPipe(const std::string&, Opener) override { return false; }

  // Files never change, so their times say nothing.
  dd::timestamp_t GetLastModifiedTime(dd::FileHandle&) override { return dd::timestamp_t(0); }

  bool FileExists(const std::string& path, Opener) override {
    return store_->Stat(StorePath(path)).has_value();
  }
  void RemoveFile(const std::string& path, Opener) override { store_->Remove(StorePath(path)); }

  dd::vector<dd::OpenFileInfo> Glob(const std::string& path, dd::FileOpener*) override {
    return {path};
  }

 private:
  std::shared_ptr<storage::ObjectStore> store_;
};

}  // namespace

void RegisterFileSystem(dd::DatabaseInstance& db, std::shared_ptr<storage::ObjectStore> store) {
  db.GetFileSystem().RegisterSubSystem(dd::make_uniq<StoreFileSystem>(std::move(store)));
}

}  // namespace tarn::bridge
