#pragma once

#include "pipeline/run/checkpoint.h"
#include "pipeline/sources/files/forgotten_files.h"
#include "pipeline/sources/files/passed_files.h"
#include "pipeline/sources/path_state.h"

namespace tarn::pipeline {

// The files that one flow has read: those that it has committed, and those that it has passed. The
// methods that return a new state leave this object as it is, until that state is loaded. Not
// thread-safe.
class FileOffset {
 public:
  void Load(storage::ObjectStore& store, const Offset& committed, const PassedInput& passed);
  // After Load: adds a source among whose files the flow's passed files are.
  void AddSource(PassedFiles& files);

  // Returns the file's newest entry, or nothing if the file has not been read at this path.
  std::optional<SeenFile> Find(const std::string& path) const;
  // Returns the entries that could be those of the `unread` files under another path.
  SeenFiles Resembling(std::span<const storage::FileStatus* const> unread) const;

  const SeenFileLog& log() const { return log_; }
  ForgottenFiles& forgotten() { return forgotten_; }
  const ForgottenFiles& forgotten() const { return forgotten_; }
  const PathStates& paths() const { return paths_; }

  // Returns the offset that also has `files` and `paths`, for the table's next commit. If
  // `is_listed` is given, files that are gone may be forgotten.
  Offset Commit(storage::ObjectStore& store, SeenFiles files, PathStates paths,
                const IsListed& is_listed, const table::Table& table, table::PendingFiles& pending);
  // How many entries were of files that are gone, and were kept, when Commit last looked.
  size_t gone() const { return gone_; }

  // Returns what the flow has passed if it also passes `files`, and learns `paths`. `source_of`
  // says where to store each file.
  PassedInput Pass(const SeenFiles& files, PathStates paths,
                   const std::function<PassedFiles&(const std::string& path)>& source_of) const;
  // How many passed files wait for the next commit, because PassedFiles cannot hold them.
  size_t ahead() const { return ahead_.size(); }

 private:
  void DropUnknownNumbers(table::Positions& numbers) const;

  SeenFileLog log_;
  ForgottenFiles forgotten_;
  size_t gone_ = 0;
  PathStates paths_;

  PassedInput passed_;
  table::Positions numbers_;  // The passed files that are in `sources_`.
  std::vector<PassedFiles*> sources_;
  SeenFiles
      ahead_;  // The passed entries that continue a growing file, or replace an entry of the log.
};

}  // namespace tarn::pipeline
