#pragma once

#include <mutex>

#include "catalog/sqlite/progress_file.h"

namespace tarn::pipeline {

// The input of one kind that a flow has passed: that is, has read and got no rows from. Each member
// is JSON that only the Input reads, or is empty.
struct PassedInput {
  std::string lasting;  // This holds whatever the flow commits later.
  std::string ahead;    // This continues the committed offset, and holds only until that changes.
};

// What the flows of a warehouse have passed. A batch without rows makes no commit, so this log is
// what keeps its input from being read again. Losing the log loses no row and repeats none. Many
// flows' progress is saved in one write. Thread-safe.
class ProgressLog {
 public:
  using FlowKey = catalog::ProgressFile::FlowKey;

  explicit ProgressLog(const std::string& warehouse) : file_(warehouse) {}

  // Returns the flow's progress, or an empty string.
  std::string Find(const FlowKey& flow);
  // The progress is visible at once, and is durable after the next Save.
  void Set(const FlowKey& flow, const std::string& progress);
  void Save();

  // Calls `use` with the file, which no other thread uses meanwhile.
  template <typename Use>
  auto WithFile(const Use& use) {
    const std::scoped_lock lock(mutex_);
    return use(file_);
  }
  const std::string& path() const { return file_.path(); }

 private:
  std::mutex mutex_;
  catalog::ProgressFile file_;
  std::map<FlowKey, std::string> known_;
  std::map<FlowKey, std::string> unsaved_;
};

}  // namespace tarn::pipeline
