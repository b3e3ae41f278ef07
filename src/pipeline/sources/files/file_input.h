#pragma once

#include "pipeline/sources/files/file_queue.h"
#include "pipeline/sources/files/file_stream.h"
#include "pipeline/sources/input.h"
#include "pipeline/sources/sources.h"

namespace tarn::pipeline {

// The input of all of one flow's streams that read files. The streams share one FileOffset, so a
// file that several streams match is in the same batch for all of them.
class FileInput final : public Input {
 public:
  // `sources` must outlive this object.
  FileInput(Sources& sources, FlowId flow) : sources_(sources), flow_(flow) {}

  void Begin(const Start& start) override;
  void Add(const Stream& stream, const sql::ResolvedRelation& relation,
           const Value& options) override;
  void Choose(const OnReject& on_reject, BatchPlan& plan) override;
  void WithholdRows() override;
  // Fails if a file has changed since it was chosen, as does Pass.
  Offset Commit(const cdc::UncommittedWrite& write, table::PendingFiles& pending) override;
  std::optional<PassedInput> Pass(const cdc::UncommittedWrite& write) override;
  PassedInput PassedWithoutBatch() override;
  void Rewind() override;
  void End() override;
  void Measure(Backlog& backlog) override;
  std::optional<std::string> FindLost(bool needs_history) override;
  std::optional<std::string> FindUnreadIn(const Offset& other) override;

  // Returns the bytes by which a snapshot's file sorts. During the call, the streams read only that
  // file.
  using Rank = std::function<std::string(const files::File&)>;
  // Before Choose: says that the files are snapshots, so that only the lowest is chosen.
  void TakeSnapshots(Rank rank) { rank_ = std::move(rank); }
  // The first chosen file, or null if there is none.
  const files::File* first() const;
  bool withholds_rows() const { return withholds_rows_; }

  // Call this after a batch has failed. Returns true if the batch's files had no column with a
  // type, and then makes the next batch take more files.
  bool WaitForColumns();
  bool has_more_files() const { return queue_.files.size() > chosen_.size() + unwanted_.size(); }

  // Makes the next batch start from the newest listings, with the files that are still unread.
  void PutBack();

  // For a full refresh: makes each file of a change log be read again under its earlier epoch.
  // `before` is the flow's offset from before the refresh.
  void KeepEpochs(storage::ObjectStore& store, const Offset& before);

 private:
  // A file of the batch.
  struct Chosen {
    Growth growth;
    std::shared_ptr<const SharedFile> shared;  // Null if the flow reads the file itself.
  };

  storage::ObjectStore& store() const;
  const FileStream& StreamOf(const std::string& path) const {
    return streams_.at(queue_.StreamOf(path));
  }
  std::optional<SeenFile> FindSeen(const std::string& path) const;
  // Returns nothing unless the file belongs to a change log.
  std::optional<int64_t> EpochOf(const std::string& path) const;
  std::optional<Growth> Unread(const storage::FileStatus& file) const;

  void Refill();
  void SortSnapshots();
  std::shared_ptr<const SharedFile> Share(const ListedFile& file) const;
  std::map<const ListedFile*, std::shared_ptr<const SharedFile>> ShareNextFiles() const;
  bool ChooseFromQueue(Backlog& size);

  files::Source ChosenFrom(size_t stream) const;
  bool Bind(const OnReject& on_reject);
  SeenFiles EntriesOfChosen() const;
  PassedInput PassWith(SeenFiles entries, PathStates paths);
  bool MayHaveMuchToForget();

  Sources& sources_;
  const FlowId flow_;
  FileOffset offset_;
  FileQueue queue_;
  std::vector<const FileSource*> queued_sources_;  // The sources of the queue's listings.
  // The queue holds only while the committed offset is the last that was loaded or made here.
  Offset loaded_;
  Offset made_;
  std::optional<size_t> removed_at_count_;  // The listings' `removed` when gone files were counted.
  FileOffset before_refresh_;
  std::map<std::string, int64_t> epochs_;  // The epochs that `before_refresh_` has, by path.
  size_t min_files_ = 1;                   // WaitForColumns raises this minimum for a batch.

  // The rest describes the current batch.
  ClientContext* context_ = nullptr;
  std::vector<FileStream> streams_;
  Rank rank_;
  std::map<std::string, Chosen> chosen_;
  SeenFiles unwanted_;  // The files that have only other tables' events.
  PathStates path_states_;
  bool has_new_sources_ = false;
  bool withholds_rows_ = false;
  bool lacks_columns_ = false;
};

}  // namespace tarn::pipeline
