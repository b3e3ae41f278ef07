#include "simulation/rough_store.h"

#include "base/error.h"

namespace tarn::test {

using enum Mishaps::Fault;

Mishaps Mishaps::Roll(Dice& dice, int length) {
  const auto call = [&] {
    const bool is_change = !dice.OneIn(3);
    const int most = (is_change ? 7 : 20) * (dice.OneIn(4) ? 4 : 1);
    return Call{is_change, dice.Below(static_cast<size_t>(most) * length)};
  };
  Mishaps mishaps;
  for (int count = dice.Below(4); count > 0; --count) mishaps.stalls.insert(call());
  if (dice.OneIn(4))
    mishaps.fault = dice.Pick(std::array{kRefusal, kLostReply, kLostReply, kPowerCut});
  mishaps.fault_at = call();
  mishaps.takes_effect = mishaps.fault != kRefusal && !dice.OneIn(3);
  return mishaps;
}

class RoughStore::File final : public storage::WritableFile {
 public:
  File(RoughStore& store, std::string path) : store_(store), path_(std::move(path)) {}
  ~File() override {
    const std::scoped_lock lock(store_.mutex_);
    if (store_.fault_met_ == kPowerCut) store_.unfinished_[path_] = std::move(bytes_);
  }

  void Append(std::string_view bytes) override { bytes_ += bytes; }
  void Finish() override {
    store_.Do(true, [&] { store_.disk_.WriteWhole(path_, bytes_); });
  }

 private:
  RoughStore& store_;
  std::string path_;
  std::string bytes_;
};

void RoughStore::Expect(Mishaps mishaps) {
  mishaps_ = std::move(mishaps);
  fault_met_ = kNone;
  counts_.clear();
  unfinished_.clear();
  removed_.clear();
}

void RoughStore::ForgetUnsynced(Dice dice) {
  for (const auto& [path, bytes] : unfinished_)
    disk_.Publish(path, bytes.substr(0, bytes.size() / 2));
  for (const auto& [path, bytes] : removed_) {
    if (dice.OneIn(2)) disk_.Publish(path, bytes);
  }
}

bool RoughStore::Try(bool is_change, const std::function<void()>& action) {
  const std::scoped_lock lock(mutex_);
  if (fault_met_ == kPowerCut) Fail(sqlstate::kIo, "A {}", kMishap);
  const Mishaps::Call call{is_change, counts_[is_change]++};
  if (mishaps_.stalls.contains(call)) stall_();
  has_changed_ |= is_change;
  if (mishaps_.fault == kNone || call != mishaps_.fault_at) {
    action();
    return true;
  }
  fault_met_ = mishaps_.fault;
  if (fault_met_ == kRefusal) Fail(sqlstate::kIo, "A {}", kMishap);
  if (mishaps_.takes_effect && is_change) action();
  return false;
}

void RoughStore::Do(bool is_change, const std::function<void()>& action) {
  if (!Try(is_change, action)) Fail(sqlstate::kIo, "A {}", kMishap);
}

std::unique_ptr<storage::ReadableFile> RoughStore::Open(const std::string& path) {
  std::unique_ptr<storage::ReadableFile> file;
  Do(false, [&] { file = disk_.Open(path); });
  return file;
}

std::unique_ptr<storage::WritableFile> RoughStore::Create(const std::string& path) {
  return std::make_unique<File>(*this, path);
}

storage::PublishOutcome RoughStore::Publish(const std::string& path, std::string_view bytes) {
  storage::PublishOutcome outcome{};
  const bool is_answered = Try(true, [&] { outcome = disk_.Publish(path, bytes); });
  return is_answered ? outcome : storage::PublishOutcome::kUnknown;
}

void RoughStore::Replace(const std::string& path, std::string_view bytes) {
  Do(true, [&] { disk_.Replace(path, bytes); });
}

std::optional<storage::FileStatus> RoughStore::Stat(const std::string& path) {
  std::optional<storage::FileStatus> entry;
  Do(false, [&] { entry = disk_.Stat(path); });
  return entry;
}

std::vector<storage::FileStatus> RoughStore::List(const std::string& folder) {
  std::vector<storage::FileStatus> entries;
  Do(false, [&] { entries = disk_.List(folder); });
  return entries;
}

void RoughStore::Remove(const std::string& path) {
  Do(true, [&] {
    if (const auto entry = disk_.Stat(path); entry && !entry->is_folder)
      removed_.emplace_back(path, disk_.ReadWhole(path));
    disk_.Remove(path);
  });
}

}  // namespace tarn::test
