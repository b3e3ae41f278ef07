#pragma once

#include <deque>

#include "engine/files/source.h"
#include "pipeline/plan/graph.h"
#include "pipeline/run/checkpoint.h"
#include "pipeline/sources/growing_file.h"
#include "pipeline/sources/input.h"

namespace tarn::pipeline {

// The streams of one flow that read files. They share a ledger, so a file that several of them
// match is in one batch for all. A listing is worked off before the next is made.
class FileInput {
 public:
  // Is told whether the record's stream keeps it in quarantine.
  using OnReject = std::function<void(const files::Rejected&, bool)>;
  // Bytes by which a snapshot's file sorts. While it is called, the streams read just that file.
  using Rank = std::function<std::string(const files::File&)>;

  explicit FileInput(ClientContext& context);

  // Each batch starts with these. `checkpoint` must outlive it, and is advanced by Record.
  void Begin(FlowCheckpoint& checkpoint, bool has_new_sources);
  void Add(Stream& stream, const table::FileTable& table, table::Properties options);

  // Sets the streams to the next files, or with a `rank` to the next one.
  BatchPlan Choose(const OnReject& on_reject, const Rank& rank);
  // Makes the streams give the chosen files' columns and no rows. No file then counts as chosen.
  void WithholdRows();
  // The first of those; null if there are none.
  const files::File* first() const;
  // Fails if one has changed since it was chosen.
  void Record(const table::Table& table, table::PendingFiles& pending);

  // After a batch has failed: true if its files had no column with a type. The next takes more.
  bool WaitForColumns();
  bool has_more_files() const { return queue_.size() > chosen_.size(); }
  // A file that this flow has yet to read, and that is in another's ledger.
  std::optional<std::string> FindUnreadAmong(const std::vector<std::string>& lists);

  // For a full refresh: has each file of a change log be read under the epoch that it had in
  // `checkpoint`, which is the flow's progress until then.
  void KeepEpochs(const FlowCheckpoint& checkpoint);

  // Drops the listing, as after a rollback.
  void Forget() { queue_.clear(); }
  void Measure(Backlog& backlog);
  // A file that was read, and that a full refresh would not read again as it was.
  std::optional<std::string> FindLost();

 private:
  enum OnChange : uint8_t { kFail, kAppend, kReread };

  struct Reader {
    Stream* stream;
    files::Source source;
    OnChange on_change;
    int64_t min_age_ms;
    size_t most_files;
    uint64_t most_bytes;
  };

  const FileMark* MarkOf(const std::string& path) const;
  bool IsYoung(const storage::Entry& file) const;
  void List();
  // Nothing unless the file is one of a change log.
  std::optional<int64_t> EpochOf(const std::string& path) const;
  const Reader& ReaderOf(const std::string& path) const;
  std::optional<Growth> Unread(const storage::Entry& file, bool takes_empty) const;
  void Fill(const Rank& rank);
  void Sort(const Rank& rank);
  bool Take(bool is_snapshot);
  bool Bind(const OnReject& on_reject, bool columns_only);

  storage::ObjectStore& store_;
  ClientContext& context_;
  SeenFileLog seen_file_log_;
  std::vector<std::map<std::string, files::File>> listed_;  // for each reader, by path
  std::deque<storage::Entry> queue_;                        // what may be unread of those
  FileMarks moved_;  // those that were read under another path
  SeenFileLog before_refresh_;
  std::map<std::string, int64_t> epochs_;  // of the listed files that are in that ledger
  size_t least_files_ = 1;

  FlowCheckpoint* checkpoint_ = nullptr;
  std::vector<Reader> readers_;
  std::map<std::string, Growth> chosen_;
  std::map<std::string, FileMemory> seen_;  // by each stream's path
  bool has_new_sources_ = false;
  bool lacks_columns_ = false;
};

}  // namespace tarn::pipeline
