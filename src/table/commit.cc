#include "table/commit.h"

namespace tarn::table {

PendingFiles::~PendingFiles() {
  for (const std::string& path : paths_) {
    try {
      store_.Remove(path);
    } catch (const std::exception&) {
      // Nothing names the file, so it only takes space; the first error is the one to report.
      continue;
    }
  }
}

std::string PendingFiles::Track(std::string path) {
  const std::scoped_lock lock(mutex_);
  paths_.push_back(path);
  return path;
}

void PendingFiles::Keep() {
  const std::scoped_lock lock(mutex_);
  paths_.clear();
}

}  // namespace tarn::table
