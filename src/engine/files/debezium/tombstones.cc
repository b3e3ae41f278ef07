#include "engine/files/debezium/tombstones.h"

#include "base/hash.h"

namespace tarn::files::debezium {

void TombstoneTracker::Run::Cover(int64_t later_ms, const std::string& table,
                                  const std::optional<EventLocation>& location) {
  timestamp_ms = std::max(timestamp_ms, later_ms);
  mixes_tables |= highest.table != table;
  if (location && (!highest.location || highest.location->position < location->position))
    highest.location = location;
}

void TombstoneTracker::Run::Cover(const Run& later) {
  Cover(later.timestamp_ms, later.highest.table, later.highest.location);
  key = later.key;
  mixes_tables |= later.mixes_tables;
}

void TombstoneTracker::SeeEvent(const Records& partition, const StoredRecord& record,
                                const std::string& table, std::string_view short_name,
                                const std::optional<EventLocation>& location, bool is_delete) {
  if (runs_.empty() || runs_.rbegin()->second.is_tombstone)
    runs_[{&partition, record.offset}] = {
        .highest = {.table = table, .short_name = std::string(short_name)}};
  Run& run = runs_.rbegin()->second;
  run.Cover(record.timestamp_ms, table, location);
  run.key = is_delete ? Hash(record.key.value_or("")) : 0;
}

void TombstoneTracker::SeeTombstone(const Records& partition, const StoredRecord& record) {
  if (!record.key) return;
  const uint64_t key = Hash(*record.key);
  if (!runs_.empty() && !runs_.rbegin()->second.is_tombstone && runs_.rbegin()->second.key == key)
    return;
  runs_[{&partition, record.offset}] = {
      .is_tombstone = true, .timestamp_ms = record.timestamp_ms, .key = key};
}

void TombstoneTracker::Merge(const TombstoneTracker& other) {
  runs_.insert(other.runs_.begin(), other.runs_.end());
}

std::optional<TombstoneTracker::Run> TombstoneTracker::Load(const std::string& memory) {
  if (memory.empty()) return std::nullopt;
  const Json json = ParseJson(memory);
  Run run{.timestamp_ms = Get<int64_t>(json, "time"),
          .key = static_cast<uint64_t>(Get<int64_t>(json, "deleted")),
          .highest = {.table = Get<std::string>(json, "table"),
                      .short_name = Get<std::string>(json, "name")},
          .mixes_tables = Get<bool>(json, "mixed")};
  if (json.contains("position"))
    run.highest.location = {.database = static_cast<SourceDatabase>(Get<int>(json, "database")),
                            .position = PositionAt(json, "position")};
  return run;
}

std::string TombstoneTracker::Save(const Run& run) {
  Json json = {{"time", run.timestamp_ms},
               {"deleted", static_cast<int64_t>(run.key)},
               {"table", run.highest.table},
               {"name", run.highest.short_name},
               {"mixed", run.mixes_tables}};
  if (const std::optional<EventLocation>& location = run.highest.location)
    json.update({{"database", static_cast<int>(location->database)},
                 {"position", PositionToJson(location->position)}});
  return json.dump();
}

std::vector<const TombstoneTracker::Delete*> TombstoneTracker::Resolve(
    std::span<const Records* const> partitions) {
  // For each partition, all of its events so far, at the end of each run.
  std::map<const Records*, std::vector<Run>> histories;
  std::vector<std::tuple<Place, int64_t, std::optional<Run>>> alone;
  for (const Records* partition : partitions) {
    std::vector<Run>& history = histories[partition];
    if (std::optional<Run> stored = Load(partition->memory)) history.push_back(std::move(*stored));
    for (auto next = runs_.lower_bound({partition, 0});
         next != runs_.end() && next->first.first == partition; ++next) {
      const Run& run = next->second;
      if (!run.is_tombstone) {
        history.push_back(history.empty() ? run : history.back());
        history.back().Cover(run);
      } else if (history.empty() || history.back().key != run.key) {
        alone.emplace_back(next->first, run.timestamp_ms,
                           history.empty() ? std::nullopt : std::optional(history.back()));
      }
    }
    if (!history.empty()) partition->next_memory = Save(history.back());
  }
  std::vector<const Delete*> deletes;
  for (auto& [place, timestamp_ms, before] : alone) {
    // A key's events move to another partition when partitions are added.
    for (const auto& [other, history] : histories) {
      const auto later = std::ranges::lower_bound(history, timestamp_ms, {}, &Run::timestamp_ms);
      if (other == place.first || other->topic() != place.first->topic() ||
          later == history.begin())
        continue;
      if (!before) before = *(later - 1);
      before->Cover(*(later - 1));
    }
    // With no event before it, the tombstone has nothing to delete.
    if (!before) continue;
    if (before->mixes_tables) {
      Fail(sqlstate::kBadState,
           "The tombstone at the offset {} of {}-{} has lost its delete to compaction, and the "
           "topic has several tables, any of which it could be for",
           place.second, place.first->topic(), place.first->partition());
    }
    if (std::optional<EventLocation>& location = before->highest.location) {
      location = {.database = location->database,
                  .position = location->position,
                  .emitted_ms = timestamp_ms};
      location->position.is_streamed = true;
      ++location->position.row;
    }
    deletes.push_back(&(deletes_[place] = std::move(before->highest)));
  }
  return deletes;
}

const TombstoneTracker::Delete* TombstoneTracker::Find(const Records& partition,
                                                       int64_t offset) const {
  const auto found = deletes_.find({&partition, offset});
  return found != deletes_.end() ? &found->second : nullptr;
}

}  // namespace tarn::files::debezium
