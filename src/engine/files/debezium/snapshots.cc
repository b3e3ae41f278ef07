#include "engine/files/debezium/snapshots.h"

namespace tarn::files::debezium {
namespace {

// The position of a snapshot's row at the same offset.
LogPosition OffsetOf(const LogPosition& position) {
  return {.epoch = position.epoch, .log = position.log, .offset = position.offset};
}

}  // namespace

void SnapshotTracker::See(const EventLocation& location) {
  if (location.position.is_streamed) {
    last_streamed_ = {OffsetOf(location.position), location.emitted_ms};
    if (streamed_.empty()) streamed_.insert(*last_streamed_);
  } else if (location.has_snapshot_flag) {
    if (last_streamed_) streamed_.insert(*last_streamed_);
    Add({.first = location.position,
         .last = location.position,
         .emitted_ms = location.emitted_ms,
         .is_begun = location.is_first,
         .is_ended = location.is_last,
         .streams_below = location.streams_below_snapshots()});
  }
}

void SnapshotTracker::Add(const Run& run) {
  Run& known = seen_.try_emplace(run.first, run).first->second;
  known.last = std::max(known.last, run.last);
  known.emitted_ms = std::min(known.emitted_ms, run.emitted_ms);
  known.is_begun |= run.is_begun;
  known.is_ended |= run.is_ended;
  known.replaces |= run.replaces;
  if (run.rank) known.rank = run.rank;
}

void SnapshotTracker::Merge(const SnapshotTracker& other) {
  for (const auto& [first, run] : other.seen_) Add(run);
  streamed_.insert(other.streamed_.begin(), other.streamed_.end());
  if (other.last_streamed_) streamed_.insert(*other.last_streamed_);
}

void SnapshotTracker::Restore(const Json& memory) {
  for (const Json& run : ArrayMember(memory, "snapshots")) {
    Add({.first = OffsetAt(run, "first"),
         .last = OffsetAt(run, "last"),
         .emitted_ms = Get<int64_t>(run, "emitted-ms"),
         .is_begun = Get<bool>(run, "begun"),
         .is_ended = Get<bool>(run, "ended"),
         .streams_below = Get<bool>(run, "mobile"),
         .replaces = Get<bool>(run, "replaces"),
         .rank = OffsetAt(run, "rank")});
  }
  for (const Json& change : ArrayMember(memory, "streamed"))
    streamed_[OffsetAt(change, "position")] = Get<int64_t>(change, "emitted-ms");
}

Json SnapshotTracker::Save() const {
  Json memory = Json::object();
  for (const Run& run : snapshots_) {
    memory["snapshots"].push_back({{"first", OffsetToJson(run.first)},
                                   {"last", OffsetToJson(run.last)},
                                   {"emitted-ms", run.emitted_ms},
                                   {"begun", run.is_begun},
                                   {"ended", run.is_ended},
                                   {"mobile", run.streams_below},
                                   {"replaces", run.replaces},
                                   {"rank", OffsetToJson(run.rank.value())}});
  }
  if (streamed_.empty()) return memory;
  for (const auto& [position, emitted_ms] : {*streamed_.begin(), *streamed_.rbegin()})
    memory["streamed"].push_back(
        {{"position", OffsetToJson(position)}, {"emitted-ms", emitted_ms}});
  return memory;
}

// Most connectors give all of a snapshot's rows one position. MongoDB's connector gives each row a
// different position.
bool SnapshotTracker::IsSameSnapshot(const Run& earlier, const Run& later) const {
  if (later.first <= earlier.last) return true;
  if (earlier.is_ended || later.is_begun || earlier.first.epoch != later.first.epoch ||
      (earlier.rank && later.rank))
    return false;
  return std::all_of(streamed_.upper_bound(earlier.last), streamed_.upper_bound(later.first),
                     [&](const auto& change) { return change.second > later.emitted_ms; });
}

bool SnapshotTracker::HasStreamBefore(const Run& run, int64_t lowest_epoch) const {
  return std::any_of(streamed_.lower_bound({.epoch = lowest_epoch}),
                     streamed_.lower_bound(run.first), [&](const auto& change) {
                       return !run.streams_below || change.first.epoch < run.first.epoch ||
                              change.second < run.emitted_ms;
                     });
}

void SnapshotTracker::AssignRanks(bool has_unknown_past) {
  snapshots_.clear();
  for (const auto& [first, run] : seen_) {
    if (snapshots_.empty() || !IsSameSnapshot(snapshots_.back(), run)) {
      snapshots_.push_back(run);
      continue;
    }
    Run& whole = snapshots_.back();
    whole.last = std::max(whole.last, run.last);
    whole.is_ended |= run.is_ended;
    whole.replaces |= run.replaces;
    if (run.rank) whole.rank = run.rank;
  }
  for (auto run = snapshots_.begin(); run != snapshots_.end(); ++run) {
    const int64_t epoch = run->first.epoch;
    const bool has_earlier = run != snapshots_.begin();
    run->replaces |= has_earlier || HasStreamBefore(*run, 0) || (has_unknown_past && epoch > 0);
    if (run->rank) continue;
    const bool is_first_of_epoch =
        !(has_earlier && (run - 1)->first.epoch == epoch) && !HasStreamBefore(*run, epoch);
    // A later snapshot that arrived first was ranked as the first snapshot, and must still outrank
    // this snapshot.
    const bool is_overtaken = std::any_of(run + 1, snapshots_.end(), [&](const Run& later) {
      return later.rank && later.rank->epoch == epoch && later.rank->log == 0;
    });
    LogPosition& rank = run->rank.emplace(run->first);
    if (run->streams_below && (is_first_of_epoch || is_overtaken)) rank.log = 0;
  }
}

LogPosition SnapshotTracker::Rank(const EventLocation& location) const {
  LogPosition position = location.position;
  if (location.is_full_snapshot) {
    if (location.streams_below_snapshots()) position.log = 0;
    if (location.database == SourceDatabase::kMongoDb && !location.is_first) position.row = 1;
    for (const Run& run : snapshots_) {
      if (!location.has_snapshot_flag || location.position < run.first ||
          location.position > run.last)
        continue;
      const LogPosition& rank = run.rank.value();
      return run.streams_below && rank.log != 0 ? rank : std::max(position, rank);
    }
    return position;
  }
  for (const Run& run : snapshots_) {
    const LogPosition& rank = run.rank.value();
    if (!run.streams_below || rank.epoch != position.epoch || position.offset >= rank.offset)
      continue;
    const bool has_clock = location.emitted_ms != run.emitted_ms && location.emitted_ms != 0;
    const bool is_after = has_clock ? location.emitted_ms > run.emitted_ms : !run.replaces;
    if (!is_after) {
      position.log = std::min(position.log, rank.log);
    } else if (rank.log != 0) {
      position.row += position.offset - rank.offset;
      position.offset = rank.offset;
    }
  }
  return position;
}

bool SnapshotTracker::MayInclude(int64_t made_ms) const {
  return std::ranges::any_of(
      snapshots_, [&](const Run& run) { return run.streams_below && made_ms <= run.emitted_ms; });
}

void SnapshotTracker::CheckOneServer(const std::string& table, bool is_topic) const {
  std::map<LogPosition, int64_t> emitted = streamed_;
  for (const Run& run : snapshots_) emitted.emplace(run.first, run.emitted_ms);
  for (const Run& run : snapshots_) {
    for (const auto& [position, emitted_ms] : emitted) {
      if (position.epoch != run.last.epoch || position <= run.last || emitted_ms == 0 ||
          emitted_ms >= run.emitted_ms)
        continue;
      if (is_topic) FailOverInTopic(table, run.emitted_ms);
      Fail(sqlstate::kBadState,
           "A snapshot of {} has the position {}, though an earlier event had {}, so the snapshot "
           "is from another server. Apply the old server's files alone, and then the new one's "
           "with 'epoch' = {}. Nothing was committed.",
           table, run.first.offset, position.offset, position.epoch + 1);
    }
  }
}

std::vector<LogPosition> SnapshotTracker::Ranks(bool replaces) const {
  std::vector<LogPosition> ranks;
  for (const Run& run : snapshots_) {
    if (run.replaces == replaces) ranks.push_back(run.rank.value());
  }
  return ranks;
}

}  // namespace tarn::files::debezium
