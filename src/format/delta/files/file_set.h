#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "format/delta/log/log.h"

namespace tarn::delta {

// Actions are kept whole, so that what we do not know survives our commits and checkpoints.
using Action = std::shared_ptr<const Json>;

// Where an add or remove action's file lies, and which deletion vector it has.
using FileKey = std::pair<std::string, std::string>;
FileKey KeyOf(const std::string& location, const Json& action);

struct FileActions {
  std::map<std::string, Action> live;  // by where they lie
  std::map<FileKey, Action> removed;   // less those in a Parquet checkpoint
};

// The add and remove actions of a snapshot. The adds in a large checkpoint stay there until they
// are asked for, and then a query reads only the ones that it may need. Const calls are
// thread-safe.
class FileSet {
 public:
  void Apply(const std::string& location, bool is_add, Action action);

  // Takes on the adds of a Parquet part of the checkpoint, which are at most `count`.
  void Defer(const table::Io& io, const std::string& location, std::string path, int64_t count);

  const FileActions& All() const;

  // The live files, less any in a deferred part that fail `choice`.
  void ForEachChosen(
      const table::RecordChoice& choice,
      const std::function<void(const std::string& path, const Action& action)>& visit) const;

  table::Extent Measure() const;

 private:
  // Nothing if it has not been worked out. A copy starts so, since it is made to be changed.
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

  FileActions at_hand_;
  table::Io io_;
  std::string location_;
  std::vector<std::string> deferred_;
  int64_t deferred_count_ = 0;
  std::vector<std::pair<bool, Action>> later_;  // Apply's arguments since the first Defer

  mutable Cached<FileActions> all_;
  mutable Cached<table::Extent> extent_;
};

}  // namespace tarn::delta
