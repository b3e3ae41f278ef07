#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace tarn {

// Adds a warning to a statement's, unless it is there already. A statement may be bound many times.
void WarnOnce(std::vector<std::string>& warnings, const std::string& warning);

// Counts what a running query passes over, to report at its end. Thread-safe.
class WarningCounter {
 public:
  struct Entry {
    std::string what;
    int64_t count = 0;
    std::string example;
    bool is_loss = false;  // of rows or values, as against a remark
  };

  void Add(Entry entry);
  // Counts records that are routinely passed over, such as heartbeats. They get no warning.
  void AddSkipped(int64_t count) { skipped_ += count; }
  int64_t skipped() const { return skipped_; }
  void Clear();
  // As in "Rows left out: 3, as in ...".
  std::vector<std::string> Report() const;
  std::optional<std::string> FirstLoss() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::atomic<int64_t> skipped_ = 0;
};

}  // namespace tarn
