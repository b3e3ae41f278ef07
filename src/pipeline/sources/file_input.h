#pragma once

#include <deque>

#include "engine/files/source.h"
#include "pipeline/plan/graph.h"
#include "pipeline/run/checkpoint.h"
#include "pipeline/sources/growing_file.h"
#include "pipeline/sources/input.h"

namespace tarn::pipeline {

// The input of all of one flow's streams that read files. The streams share one SeenFileLog, so a
// file that several streams match is in the same batch for all of them. The object lasts from batch
// to batch, and works through one listing of files before it lists again. Not thread-safe.
//
// For each batch, call Begin, Add for each stream, Choose and, after the write, Record.
class FileInput {
 public:
  // Is called for each rejected record, with whether the record's stream quarantines such records.
  using OnReject = std::function<void(const files::Rejected&, bool)>;
  // Returns the bytes by which a snapshot's file sorts. During the call, the streams read only that
  // file.
  using Rank = std::function<std::string(const files::File&)>;

  explicit FileInput(ClientContext& context);

  // Starts a batch. `checkpoint` must outlive the batch, and Record advances it. `has_new_sources`
  // says whether the streams' paths have changed since the last batch.
  void Begin(FlowCheckpoint& checkpoint, bool has_new_sources);
  // Adds a stream that reads the files of `table`, with the stream's `options`.
  void Add(Stream& stream, const table::FileTable& table, table::Properties options);

  // Chooses the batch's files, and sets the streams to them. With a `rank`, files are snapshots,
  // and only the lowest is chosen.
  BatchPlan Choose(const OnReject& on_reject, const Rank& rank);
  // Makes the streams give the chosen files' columns and no rows.
  void WithholdRows();
  bool withholds_rows() const { return withholds_rows_; }
  // The first chosen file, or null if there is none.
  const files::File* first() const;
  // Adds the chosen files to the checkpoint's seen-file log. Fails if a file has changed since it
  // was chosen.
  void Record(const table::Table& table, table::PendingFiles& pending);

  // Call this after a batch has failed. Returns true if the batch's files had no column with a
  // type, and then makes the next batch take more files.
  bool WaitForColumns();
  bool has_more_files() const { return queue_.size() > chosen_.size(); }
  // Returns the quoted path of a file that this flow has yet to read, and that is in another flow's
  // seen-file log. `lists` are the paths of that log.
  std::optional<std::string> FindUnreadAmong(const std::vector<std::string>& lists);

  // For a full refresh: makes each file of a change log be read again under its earlier epoch.
  // `checkpoint` is the flow's checkpoint from before the refresh.
  void KeepEpochs(const FlowCheckpoint& checkpoint);

  // Drops the listing, as is needed after a rollback.
  void ClearListing() { queue_.clear(); }
  // Adds the unread files to `backlog`.
  void Measure(Backlog& backlog);
  // Describes a file that was read, and that a full refresh could not read again as it was.
  std::optional<std::string> FindLost();

 private:
  enum OnChange : uint8_t { kFail, kAppend, kReread };

  // One stream, with its options.
  struct Reader {
    Stream* stream;
    files::Source source;
    OnChange on_change;
    int64_t min_age_ms;
    size_t max_files;
    uint64_t max_bytes;
  };

  const SeenFile* FindSeen(const std::string& path) const;
  bool IsUnderMinAge(const storage::FileStatus& file) const;
  void List();
  // Returns nothing unless the file belongs to a change log.
  std::optional<int64_t> EpochOf(const std::string& path) const;
  const Reader& ReaderOf(const std::string& path) const;
  std::optional<Growth> Unread(const storage::FileStatus& file, bool takes_empty) const;
  void RefillQueue(const Rank& rank);
  void Sort(const Rank& rank);
  bool ChooseFromQueue(bool is_snapshot);
  bool Bind(const OnReject& on_reject);

  storage::ObjectStore& store_;
  ClientContext& context_;
  SeenFileLog seen_file_log_;
  std::vector<std::map<std::string, files::File>> listed_;  // Each reader's files, by path.
  std::deque<storage::FileStatus> queue_;                   // The listed files that may be unread.
  SeenFiles moved_;  // The listed files that were read under another path.
  SeenFileLog before_refresh_;
  std::map<std::string, int64_t> epochs_;  // The epochs that `before_refresh_` has, by path.
  size_t min_files_ = 1;                   // WaitForColumns raises this minimum for a batch.

  // The rest describes the current batch.
  FlowCheckpoint* checkpoint_ = nullptr;
  std::vector<Reader> readers_;
  std::map<std::string, Growth> chosen_;
  std::map<std::string, PathState> path_states_;  // By each stream's path.
  bool has_new_sources_ = false;
  bool withholds_rows_ = false;
  bool lacks_columns_ = false;
};

}  // namespace tarn::pipeline
