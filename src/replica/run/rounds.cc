#include "replica/run/rounds.h"

#include "base/concurrently.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/duck/query/parallel.h"
#include "replica/log/progress.h"
#include "replica/run/lake_table.h"

namespace tarn::replica {
namespace {

using catalog::ReplicaRecord;

size_t CountConnections(ClientContext& context, const Options& options) {
  constexpr size_t kMaxByDefault = 4;
  return options.connections.value_or(std::min(duck::ThreadCount(context), kMaxByDefault));
}

}  // namespace

Rounds::Rounds(ClientContext& context, const Definition& definition, const Options& options,
               const Host& host, ReplicaRecord record, Memory& memory)
    : memory_(memory),
      saved_(std::move(record)),
      database_(Connect(definition.address, definition.options, saved_.id, host.is_stopped)),
      shared_{.definition = definition,
              .options = options,
              .host = host,
              .database = *database_,
              .default_schema = database_->default_schema(),
              .replica_id = saved_.id},
      sessions_(host.connect),
      workers_(
          sessions_,
          [&definition, id = saved_.id](std::function<bool()> is_stopped) {
            return Connect(definition.address, definition.options, id, std::move(is_stopped));
          },
          CountConnections(context, options)) {
  if (!saved_.position || memory.gap) StartLog(context);
  progress_ = ProgressOf(saved_);
  shared_.epoch = saved_.epoch;
  shared_.applied = progress_.position;
  min_end_ = OpenTables(context);
  constexpr size_t kMaxBatchBytes = size_t{256} << 20;
  dd::BufferManager& buffers = dd::BufferManager::GetBufferManager(context);
  std::unique_ptr<connector::Log> log =
      database_->OpenLog(progress_, min_end_, definition.FilterFor(*database_));
  receiver_.emplace(buffers, std::move(log), progress_, min_end_,
                    std::min<size_t>(kMaxBatchBytes, buffers.GetMaxMemory() / 4));
  RefreshTables(context);
  // A source that has failed over may never reach a position of the old one's.
  const Position mark = database_->Mark();
  memory.target = std::min(memory.target.value_or(mark), mark);
}

void Rounds::Save(ClientContext& context, ReplicaRecord next) {
  next.Save(CatalogOf(context, shared_.definition), shared_.definition.ns, saved_);
  saved_ = std::move(next);
}

std::vector<connector::SourceTable> Rounds::ListTables() {
  return database_->ListTables(shared_.definition.FilterFor(*database_));
}

// The record says that there is no log before the old one is dropped, so that a crash in between
// cannot pass the new log off as the old.
void Rounds::StartLog(ClientContext& context) {
  if (const std::vector<std::string> problems = database_->FindProblems(); !problems.empty())
    throw Error(sqlstate::kBadState, Join(problems, "\n"));
  ReplicaRecord next = saved_;
  next.position.reset();
  ++next.epoch;
  for (auto& [name, entry] : next.tables) {
    entry.position = 0;
    if (entry.status == ReplicaRecord::Table::kDropped) continue;
    entry.status = ReplicaRecord::Table::kCopying;
    entry.note = memory_.gap.value_or(entry.note);
    entry.copy_id.clear();
  }
  Save(context, next);
  memory_.gap.reset();
  memory_.target.reset();
  const std::vector<connector::SourceTable> tables = ListTables();
  SetProgress(database_->StartLog(tables,
                                  [&](const std::string& writer) {
                                    shared_.host.warn(Format(
                                        "The replica is waiting for the source to end {}", writer));
                                  }),
              next);
  next.as_of_ms = NowMillis();
  Save(context, std::move(next));
}

Position Rounds::OpenTables(ClientContext& context) {
  std::vector<Follower*> followers;
  for (auto& [name, follower] : tables_.emplace(shared_, saved_, memory_.failures).followers())
    followers.push_back(&follower);
  std::vector<Position> positions(followers.size() + 1, progress_.position);
  Concurrently(followers.size(), CountCommitters(context), [&](size_t i) {
    sessions_.Run([&](ClientContext& session) { positions[i] = followers[i]->Open(session); });
  });
  return std::ranges::max(positions);
}

void Rounds::RefreshTables(ClientContext& context) {
  std::set<catalog::TableName> missing = memory_.refreshed;
  for (auto& [name, follower] : tables_.value().followers()) {
    if (missing.erase({Lower(name.ns), Lower(name.name)}) > 0) follower.Refresh(kRefreshNote);
  }
  if (missing.empty() || saved_.tables.empty()) return;
  memory_.refreshed.clear();
  Fail(sqlstate::kNoTable, "The replica has no table {}",
       CatalogOf(context, shared_.definition).FullName(*missing.begin()));
}

bool Rounds::is_copying() {
  return std::ranges::any_of(tables_.value().followers(),
                             [](const auto& entry) { return entry.second.is_copying(); });
}

// Returns the lowest position at which a copy needs a round.
std::optional<Position> Rounds::StepCopies() {
  SourceView view(*database_);
  std::optional<Position> lowest;
  int64_t rows = 0;
  int64_t total_rows = 0;
  int64_t done_rows = 0;
  for (auto& [name, follower] : tables_.value().followers()) {
    if (const std::optional<Position> position = follower.StepCopy(view, workers_))
      lowest = std::min(lowest.value_or(*position), *position);
    if (!follower.is_copying()) continue;
    const Follower::Entry entry = follower.entry();
    const int64_t size = std::max<int64_t>(follower.source().estimated_rows, 1);
    rows += entry.copied_rows;
    total_rows += size;
    done_rows += size * entry.copied_percent / 100;
  }
  shared_.host.show_progress(
      rows, total_rows > 0 ? std::optional(static_cast<int>(done_rows * 100 / total_rows))
                           : std::nullopt);
  return lowest;
}

// Returns once there is reason for a round. Copies move on meanwhile.
void Rounds::AwaitLog() {
  constexpr int64_t kLongestWaitMs = 1'000;
  Receiver& receiver = receiver_.value();
  const int64_t due_ms =
      NowMillis() + std::min(shared_.options.interval_ms.value_or(kLongestWaitMs), kLongestWaitMs);
  for (;;) {
    if (shared_.host.is_stopped()) Fail(sqlstate::kCancelled, "The replica was stopped");
    std::optional<Position> goal = StepCopies();
    if (shared_.applied < memory_.target)
      goal = std::min(goal.value_or(UINT64_MAX), *memory_.target);
    if (!goal && !is_copying()) goal = 0;
    // Asking the source for its writers is not free.
    const bool awaits_writers =
        std::ranges::any_of(tables_.value().followers(),
                            [](const auto& entry) { return entry.second.awaits_writers(); });
    if (receiver.Await(std::max(goal.value_or(UINT64_MAX), min_end_), awaits_writers ? 100 : 5))
      return;
    if (is_copying() && NowMillis() >= due_ms && receiver.Await(min_end_, 0)) return;
  }
}

// A large batch of changes has all the threads and all the memory to itself.
void Rounds::Advance(ClientContext& context, const Batch& batch) {
  constexpr size_t kLargeBytes = size_t{8} << 20;
  std::vector<Follower*> small;
  const auto advance = [&](Follower& follower) {
    sessions_.Run([&](ClientContext& session) { follower.Advance(session, batch); });
  };
  for (auto& [name, follower] : tables_.value().followers()) {
    if (!follower.HasWork(batch)) continue;
    size_t bytes = 0;
    for (const auto& [part, changes] : batch.Of(follower.source().parts))
      bytes += changes->size_bytes();
    constexpr int64_t kLargeRows = 100'000;
    bytes > kLargeBytes || follower.entry().copied_rows > kLargeRows ? advance(follower)
                                                                     : small.push_back(&follower);
  }
  Concurrently(small.size(), CountCommitters(context), [&](size_t i) { advance(*small[i]); });
}

void Rounds::RecordCut(ClientContext& context, const Batch& batch,
                       const connector::Retention& retention, int64_t measured_ms) {
  ReplicaRecord next = saved_;
  SetProgress(progress_, next);
  next.error.clear();
  next.tables = tables_.value().entries();
  const auto [last_end, last_ms] = std::exchange(last_measure_, {retention.end, measured_ms});
  const int64_t as_of_ms =
      batch.end >= retention.end
          ? measured_ms
          : std::max({saved_.as_of_ms, batch.end >= last_end ? last_ms : 0,
                      std::min(batch.last.commit_micros / 1'000, measured_ms)});
  if (next != saved_ || as_of_ms - saved_.as_of_ms >= kIdleSaveMs) next.as_of_ms = as_of_ms;
  Save(context, std::move(next));
  shared_.applied = batch.end;
  receiver_.value().Acknowledge(batch.end);
  memory_.refreshed.clear();
}

Round Rounds::Run(ClientContext& context) {
  AwaitLog();
  const Batch batch = receiver_.value().Take();
  progress_.position = batch.end;
  progress_.last = batch.last;
  if (batch.origin) progress_.origin = *batch.origin;
  // The catalog is read after the log, so that it shows every change of schema that the batch
  // spans.
  const int64_t measured_ms = NowMillis();
  const connector::Retention retention = database_->MeasureLog(progress_);
  database_->CheckLog(progress_);
  std::vector<connector::SourceTable> tables = ListTables();
  if (database_->Publish(tables)) tables = ListTables();
  if (!std::exchange(memory_.has_checked_names, true)) {
    for (const std::string& warning :
         FindUnmatchedNames(shared_.definition, shared_.default_schema, tables))
      shared_.host.warn(warning);
  }

  Round round;
  tables_.value().Review(context, std::move(tables), saved_, round.errors);
  Advance(context, batch);
  RecordCut(context, batch, retention, measured_ms);
  for (auto& [name, follower] : tables_.value().followers()) follower.Report(round);
  round.has_more = batch.end < memory_.target || is_copying() ||
                   (shared_.host.is_continuous && receiver_->IsFull(batch));
  round.has_stopped_tables |= tables_->has_refused_tables();
  round.as_of_ms = saved_.as_of_ms;
  round.state.lag_bytes = retention.unread_bytes;
  round.state.retained_log_bytes = retention.bytes;
  round.state.oldest_writer = retention.oldest_writer;
  if (!is_copying()) shared_.host.show_progress(0, std::nullopt);
  return round;
}

}  // namespace tarn::replica
