#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace tarn {

// Adds `warning` to a statement's warnings, unless they already include it. A statement may be
// bound many times.
void WarnOnce(std::vector<std::string>& warnings, const std::string& warning);

// Counts the rows and values that a running statement skips or alters, so that the statement can
// end with one warning for each kind. Thread-safe.
class WarningCounter {
 public:
  // One kind of warning, and how often it has occurred.
  struct Entry {
    // The warning's first sentence, without a full stop. "{}" stands for the count and the noun, as
    // in "Skipped {}".
    std::string what;
    int64_t count = 0;
    std::string example;  // Completes the sentence "The first is ...".
    // Whether rows or values were lost. If not, the warning is only a remark.
    bool is_loss = false;
    const char* noun = "row";  // What is counted, in the singular.
  };

  // Entries with the same `what` are added up, and keep the example that was added first.
  void Add(Entry entry);
  // Counts records that are routinely skipped, such as heartbeats. They get no warning.
  void AddSkipped(int64_t count) { skipped_ += count; }
  int64_t skipped() const { return skipped_; }
  void Clear();
  // One warning for each entry, as in "Skipped 3 rows. The first is 'a.csv', line 7: ...".
  std::vector<std::string> Report() const;
  // The warning of the first entry that is a loss, if there is any.
  std::optional<std::string> FirstLoss() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  std::atomic<int64_t> skipped_ = 0;
};

}  // namespace tarn
