#pragma once

#include <optional>

#include "base/error.h"
#include "base/options.h"
#include "cdc/uncommitted_write.h"
#include "engine/files/scan/batch.h"
#include "pipeline/plan/stream.h"
#include "pipeline/run/checkpoint.h"
#include "pipeline/sources/progress_log.h"
#include "pipeline/sources/source.h"
#include "sql/resolver/resolved.h"

namespace tarn::pipeline {

// The input that a flow has yet to read, or the part of it that is in one batch.
struct Backlog {
  // Lowers `oldest_ms` to the time of an unread file or version, if that time is older.
  void AddTimestamp(int64_t millis) { oldest_ms = std::min(oldest_ms.value_or(millis), millis); }

  int64_t files = 0;
  int64_t bytes = 0;
  int64_t versions = 0;
  std::optional<int64_t> oldest_ms;
};

// What the streams of a flow have for its next batch. Each Input adds its part.
struct BatchPlan {
  bool is_new = false;       // Whether the flow's query has something to read.
  bool has_more = false;     // Whether input is left after this batch.
  bool is_outdated = false;  // Whether a source has advanced past all that the batch chose from.
  bool has_columns = true;   // False for a stream of files until its first file has arrived.
  bool quarantines = false;  // Whether a stream sends its bad records to quarantine.
  Backlog size;
  std::optional<int64_t> due_ms;  // When some input that is being held back can be read.
  // For some of the sources, the position up to which this batch completes the flow's reading.
  std::vector<std::pair<const Source*, Source::Position>> reached;
};

// One flow's reader of one kind of source. All the flow's streams of that kind share the object,
// and one offset. The object lasts from batch to batch, and each batch may be in another session
// and on another thread. Not thread-safe.
//
// For each batch, call Begin, Add for each stream, and Choose. Then, after the flow's query has
// run, call Commit or Pass, and End.
class Input {
 public:
  virtual ~Input() = default;

  // Where a batch starts.
  struct Start {
    ClientContext& context;
    const Offset& committed;  // Empty if the flow has committed nothing of this kind.
    const PassedInput& passed;
    bool has_new_sources;  // Whether the streams name other things than in the last commit.
    // False unless `passed` follows on from what the last batch of this object passed.
    bool continues;
  };
  virtual void Begin(const Start& start) = 0;
  virtual void Add(const Stream& stream, const sql::ResolvedRelation& relation,
                   const Value& options) = 0;

  // Is called for each rejected record, with whether the record's stream quarantines such records.
  using OnReject = std::function<void(const files::Rejected&, bool)>;
  // Chooses the batch, binds the streams to it, and describes it in `plan`.
  virtual void Choose(const OnReject& on_reject, BatchPlan& plan) = 0;
  // After Choose: makes the streams give their columns and no rows, for a dry run.
  virtual void WithholdRows() = 0;

  // Returns the offset after the batch, which is to be committed with `write`.
  virtual Offset Commit(const cdc::UncommittedWrite& write, table::PendingFiles& pending) = 0;
  // For a batch that gave `write` no rows: returns what the flow has now passed, or nothing if the
  // batch should be committed all the same.
  virtual std::optional<PassedInput> Pass(const cdc::UncommittedWrite& write) = 0;
  // Returns what the flow has passed, apart from the batch. That includes any input which Choose
  // could tell is of no concern to the flow.
  virtual PassedInput PassedWithoutBatch() = 0;

  // Forgets where the next batch would start, as is needed after a failure.
  virtual void Rewind() {}
  // Lets go of what the batch held.
  virtual void End() = 0;

  // The remaining methods take the place of Choose.

  // Adds the unread input to `backlog`.
  virtual void Measure(Backlog& backlog) = 0;
  // Describes some input that a full refresh could not read again as it was, if there is any.
  // `needs_history` says that the flow needs a feed's past changes, and not just the current rows.
  virtual std::optional<std::string> FindLost(bool needs_history) = 0;
  // Describes some input that this flow has yet to read, and that `other` covers.
  virtual std::optional<std::string> FindUnreadIn(const Offset& other) = 0;
};

// Returns the option 'max_bytes', which is the size at which a batch stops taking input.
uint64_t MaxBatchBytes(const OptionMap& options, const char* default_size = "1GB");

}  // namespace tarn::pipeline
