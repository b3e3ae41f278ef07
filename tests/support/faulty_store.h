#pragma once

#include <atomic>

#include "base/error.h"
#include "io/storage/local/store.h"

namespace tarn::test {

// The local disk with fault injection: a chosen call fails with "No space left on device".
class FaultyStore final : public storage::ObjectStore {
 public:
  // Fails the call with this number, counted from 0. With `dies`, every later call fails too, as if
  // the process had died there.
  void FailAt(int call, bool dies) {
    calls_left_ = call;
    dies_ = dies;
  }
  void StopFailing() { FailAt(INT32_MAX, false); }
  // Leaves reads out of the count, to shorten a long test. Dying at a read leaves the same files as
  // dying at the next write.
  void CountOnlyChanges() { counts_reads_ = false; }
  // Makes each Publish to a Delta log take effect but report an unknown outcome.
  void LoseReplies() { loses_replies_ = true; }
  // Whether the chosen call has been reached.
  bool failed() const { return calls_left_ < 0; }

  std::unique_ptr<storage::ReadableFile> Open(const std::string& path) override {
    Read();
    return disk_->Open(path);
  }
  std::unique_ptr<storage::WritableFile> Create(const std::string& path) override {
    Call();
    return std::make_unique<File>(*this, disk_->Create(path));
  }
  storage::PublishOutcome Publish(const std::string& path, std::string_view bytes) override {
    Call();
    const storage::PublishOutcome outcome = disk_->Publish(path, bytes);
    return loses_replies_ && path.find("/_delta_log/") != path.npos
               ? storage::PublishOutcome::kUnknown
               : outcome;
  }
  void Replace(const std::string& path, std::string_view bytes) override {
    disk_->Replace(path, bytes);
  }
  std::optional<storage::FileStatus> Stat(const std::string& path) override {
    Read();
    return disk_->Stat(path);
  }
  std::vector<storage::FileStatus> List(const std::string& folder) override {
    Read();
    return disk_->List(folder);
  }
  void Remove(const std::string& path) override {
    Call();
    disk_->Remove(path);
  }

 private:
  // A file being written, whose calls count towards the failure too.
  struct File final : storage::WritableFile {
    File(FaultyStore& store, std::unique_ptr<storage::WritableFile> file)
        : store(store), file(std::move(file)) {}
    void Append(std::string_view bytes) override {
      store.Call();
      file->Append(bytes);
    }
    void Finish() override {
      store.Call();
      file->Finish();
    }
    FaultyStore& store;
    std::unique_ptr<storage::WritableFile> file;
  };

  void Read() {
    if (counts_reads_ || failed()) Call();
  }

  void Call() {
    const int left = calls_left_--;
    if (left == 0 || (left < 0 && dies_)) Fail(sqlstate::kDiskFull, "No space left on device");
  }

  std::shared_ptr<storage::ObjectStore> disk_ = storage::MakeLocalStore();
  std::atomic<int> calls_left_ = INT32_MAX;
  std::atomic<bool> dies_ = false;
  bool counts_reads_ = true;
  bool loses_replies_ = false;
};

}  // namespace tarn::test
