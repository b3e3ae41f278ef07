#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "format/delta/log/log.h"

namespace tarn::delta {

// One action of the log. Actions are kept as whole JSON, so that members unknown to Tarn survive
// its commits and checkpoints.
using ActionPtr = std::shared_ptr<const Json>;

// Identifies a logical file: the resolved path of an add or remove action, and its VectorId.
using FileKey = std::pair<std::string, std::string>;
FileKey KeyOf(const std::string& location, const Json& action);

// The add and remove actions that are left after the log has been reconciled.
struct FileActions {
  std::map<std::string, ActionPtr> live;  // Add actions, by resolved path.
  std::map<FileKey, ActionPtr> removed;   // Omits the remove actions of a Parquet checkpoint.
};

// The add and remove actions of a snapshot. The add actions of a large checkpoint are loaded
// lazily, so that a query reads only the actions that its filter may match. Const calls are
// thread-safe.
class FileSet {
 public:
  // Reconciles the log's next add or remove action with the earlier actions.
  void Apply(const std::string& location, bool is_add, ActionPtr action);

  // Includes the add actions of the Parquet checkpoint part at `path`, without reading them yet.
  // `count` is an upper bound on their number.
  void Defer(const table::Io& io, const std::string& location, std::string path, int64_t count);

  // Loads any deferred parts, and caches the result.
  const FileActions& All() const;

  // Visits the live files, but skips the files of deferred parts that fail the test in `choice`.
  void ForEachMatching(
      const table::RecordChoice& choice,
      const std::function<void(const std::string& path, const ActionPtr& action)>& visit) const;

  // How many actions are in memory.
  size_t loaded_count() const;

  // Estimates the numbers of files and rows from a sample of the actions.
  table::Extent Measure() const;

 private:
  // A lazily computed value. A copy starts empty, because a FileSet is copied only to be changed.
  template <typename T>
  struct Cached {
    Cached() = default;
    Cached(const Cached&) {}
    Cached& operator=(const Cached&) = delete;
    ~Cached() = default;

    std::mutex mutex;
    std::optional<T> value;
  };

  FileActions Read(table::RecordChoice choice) const;

  FileActions loaded_;
  table::Io io_;
  std::string location_;
  std::vector<std::string> deferred_;
  int64_t deferred_count_ = 0;
  // Apply's arguments since the first Defer. They are applied after the deferred parts are read.
  std::vector<std::pair<bool, ActionPtr>> pending_actions_;

  mutable Cached<FileActions> all_;
  mutable Cached<table::Extent> extent_;
};

}  // namespace tarn::delta
