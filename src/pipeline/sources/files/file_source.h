#pragma once

#include "pipeline/sources/files/passed_files.h"
#include "pipeline/sources/files/shared_files.h"
#include "pipeline/sources/source.h"

namespace tarn::pipeline {

// A file as a FileSource has listed it.
struct ListedFile : files::File {
  Source::Position found_at = 0;  // The first listing that had the file with this size and time.
};

// The files of a FileSource at one position. Immutable.
struct FileListing {
  // Returns null if there is no such file.
  const ListedFile* Find(const std::string& path) const;

  Source::Position position = 0;
  std::vector<ListedFile> files;  // Sorted by path.
  // The same files by `found_at`, so that a flow need look only at those that are new to it.
  std::vector<const ListedFile*> newest_first;
  size_t removed = 0;  // How many files have gone between the source's first listing and this one.
};

// The files that one path stands for. They are listed once for all the flows that read them.
class FileSource final : public Source {
 public:
  // `progress` must outlive this object.
  FileSource(const std::string& path, ProgressLog& progress)
      : path_(path), passed_(path, progress) {}

  void Poll(ClientContext& context) override;
  void Acknowledge(Position position) override;

  // Returns the latest listing. Lists the files first if that has not been done, or has failed.
  std::shared_ptr<const FileListing> Listing(storage::ObjectStore& store);
  // Makes every poll look at every file, for a stream whose files are meant to change in place.
  void WatchContents() { watches_contents_ = true; }

  PassedFiles& passed() { return passed_; }
  SharedFiles& shared() { return shared_; }

 private:
  std::shared_ptr<const FileListing> current() const;
  bool CanSkipListing(storage::ObjectStore& store) const;
  void List(storage::ObjectStore& store);
  // Drops the passed files that are gone as of `position`, if at least `min_removed` may be.
  void ForgetPassed(Position position, size_t min_removed);

  const std::string path_;
  PassedFiles passed_;
  SharedFiles shared_;
  std::atomic<bool> watches_contents_ = false;

  mutable std::mutex mutex_;  // Guards the next two members.
  std::shared_ptr<const FileListing> listing_;
  std::optional<size_t> removed_at_forgetting_;

  std::mutex listing_mutex_;  // Is held during a listing, and guards the remaining members.
  std::vector<storage::FileStatus> folders_;
  int64_t listed_at_ms_ = 0;
  int64_t listing_took_ms_ = 0;
  size_t removed_ = 0;
};

}  // namespace tarn::pipeline
