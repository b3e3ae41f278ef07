#include "replica/run/follower.h"

#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/commit/turns.h"
#include "engine/duck/environment.h"
#include "engine/duck/errors.h"
#include "format/table/history/versions.h"
#include "replica/rows/row_builder.h"
#include "replica/run/failures.h"
#include "replica/run/lake_table.h"

namespace tarn::replica {
namespace {

std::string Sentence(std::string_view message) {
  return std::string(message) + (message.ends_with('.') || message.ends_with(';') ? "" : ".");
}

}  // namespace

Follower::Follower(const Shared& shared, catalog::TableName name, Entry entry, int& failures)
    : shared_(shared), name_(std::move(name)), entry_(std::move(entry)), failures_(failures) {}

Follower::~Follower() {
  if (copy_) copy_->Suspend();
}

std::string Follower::FullName() const {
  return Format("{}.{}.{}", shared_.definition.catalog, name_.ns, name_.name);
}

void Follower::Guard(const std::function<void()>& work) try {
  work();
} catch (const std::exception& exception) {
  const Error error = duck::Translate(exception);
  if (error.sqlstate() == sqlstate::kMustCopy) return CopyAgain(std::string(error.message()));
  if (FailsRound(error, failures_)) throw;
  Stop(error);
}

void Follower::DropCopy() {
  if (copy_) std::exchange(copy_, nullptr)->Discard();
  entry_.copy_id.clear();
  entry_.key_files.reset();
  entry_.copied_rows = entry_.copied_percent = 0;
}

void Follower::CopyAgain(const std::string& reason) {
  constexpr int kMaxRestarts = 5;
  if (is_copying() && ++restarts_ >= kMaxRestarts) {
    restarts_ = 0;
    return Stop(Error(sqlstate::kBadState, Format("Its copy keeps failing. {}", reason)));
  }
  DropCopy();
  entry_.status = Entry::kCopying;
  entry_.note = Sentence(reason);
  shared_.host.warn(Format("{} is being copied again. {}", FullName(), entry_.note));
}

void Follower::Stop(const Error& error) {
  constexpr int64_t kFirstWaitMs = 5'000;
  constexpr int64_t kLongestWaitMs = 60 * kMillisPerMinute;
  constexpr int kWaitPerAttempt = 10;
  const int64_t now_ms = NowMillis();
  retry_at_ms_ = now_ms + std::max(std::min(kFirstWaitMs << std::min(stops_++, 16), kLongestWaitMs),
                                   copy_ ? kWaitPerAttempt * (now_ms - copy_started_ms_) : 0);
  DropCopy();
  failures_ = 0;
  entry_.status = Entry::kStopped;
  entry_.note = error.message();
  error_ = Error(error.sqlstate(), Format("{} is stopped. {}", FullName(), error.message()));
}

void Follower::Refresh(const std::string& note) {
  if (entry_.status == Entry::kDropped) return;
  DropCopy();
  entry_.status = Entry::kCopying;
  entry_.note = note;
  entry_.position = 0;
}

void Follower::Retire(const std::string& note) {
  if (entry_.status == Entry::kDropped) return;
  DropCopy();
  source_ = {};
  entry_.status = Entry::kDropped;
  entry_.note = note;
  if (entry_.version_id) shared_.host.warn(Format("{} is kept as it was. {}", FullName(), note));
}

Position Follower::Open(ClientContext& context) {
  if (entry_.status != Entry::kCurrent && entry_.copy_id.empty()) return 0;
  Guard([&] {
    const Loaded loaded = Load(context);
    // The process may have died between a copy's commit and its cut.
    const bool is_copied = loaded.state && loaded.state->copy_id == entry_.copy_id;
    if (is_copying() && !is_copied) return;
    if (!loaded.state) Fail(sqlstate::kMustCopy, "It has been dropped from the lake");
    if (is_copied) CopyFiles(duck::StoreOf(context), *loaded.table, entry_.copy_id).Remove();
    state_ = loaded.state;
    SetVersion(*loaded.table, *loaded.table->current());
  });
  return entry_.status == Entry::kCurrent ? entry_.position : 0;
}

void Follower::Review(connector::SourceTable source, SourceView& view) {
  const bool is_altered = source.details != source_.details || source.problem != source_.problem;
  const bool is_renamed = source.FullName() != source_.FullName();
  source_ = std::move(source);
  entry_.source_id = source_.id;
  entry_.source_name = source_.FullName();
  is_settled_ &= !is_renamed;
  if (is_altered) restarts_ = 0;
  if (source_.problem) {
    if (is_altered) Stop(Error(sqlstate::kBadState, *source_.problem));
    return;
  }
  const bool is_due = shared_.host.is_continuous && NowMillis() >= retry_at_ms_;
  if (entry_.status == Entry::kDropped ||
      (entry_.status == Entry::kStopped && (is_altered || is_due))) {
    if (entry_.status == Entry::kDropped) entry_.note.clear();
    entry_.status = Entry::kCopying;
  }
  Guard([&] {
    if (entry_.status == Entry::kCurrent) {
      if (!source_.is_logged) Fail(sqlstate::kMustCopy, "Some of its changes have not been logged");
      const TableState& state = state_.value();
      connector::Comparison comparison = shared_.database.Compare(
          state.details, source_, state.key, std::max(shared_.applied, state.position));
      if (comparison.doubt) throw Error(sqlstate::kMustCopy, *comparison.doubt);
      details_ = std::move(comparison.details);
      is_settled_ &= details_ == state.details;
    } else if (copy_ && is_altered) {
      Fail(sqlstate::kMustCopy, "It was altered or truncated during its copy");
    }
  });
  if (is_copying() && !copy_ && source_.is_logged) copy_start_ = view.Mark();
}

bool Follower::HasWork(const Batch& batch) const {
  if (is_copying()) return source_.is_logged;
  return entry_.status == Entry::kCurrent && (!is_settled_ || !batch.Of(source_.parts).empty());
}

Follower::Loaded Follower::Load(ClientContext& context) const {
  ForgetTables(context);
  Loaded loaded{.table = LoadOwnTable(context, shared_.definition, name_)};
  if (!loaded.table) return loaded;
  const bool must_follow_on = entry_.position > 0 && entry_.uuid == loaded.table->uuid();
  try {
    loaded.stored = cdc::LoadState(duck::StoreOf(context), *loaded.table).value_or(cdc::State());
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kBadState) throw;
  }
  loaded.state = TableState::From(loaded.stored);
  const std::optional<TableState>& state = loaded.state;
  if (!must_follow_on || (state && state->replica_id == shared_.replica_id &&
                          state->epoch == shared_.epoch && state->position >= entry_.position))
    return loaded;
  if (!shared_.options.recopies_on_gap) {
    Fail(sqlstate::kLogGap,
         "It has been restored to an earlier version, and the source no longer has the changes "
         "since. To copy it again, run with --full-refresh {}.{}",
         name_.ns, name_.name);
  }
  if (!is_copying()) Fail(sqlstate::kMustCopy, "It has been restored to an earlier version");
  return loaded;
}

// Loads the table, creates it if it is to be copied, and gives it the properties that it needs.
Follower::Loaded Follower::Prepare(ClientContext& context, const PlanMapping& plan) const {
  const Definition& definition = shared_.definition;
  for (bool has_properties = false;;) {
    Loaded loaded = Load(context);
    loaded.shape = Shape::Of(source_, definition.RulesFor(shared_.default_schema, source_),
                             loaded.state ? &*loaded.state : nullptr);
    if (!is_copying() && !loaded.state)
      Fail(sqlstate::kMustCopy, "It has been dropped from the lake");
    if (!loaded.table) {
      CreateTable(context, definition, name_, loaded.shape);
      continue;
    }
    CheckTableFits(*loaded.table, loaded.stored, definition, loaded.shape);
    loaded.mapping = plan(loaded);
    if (std::exchange(has_properties, true) ||
        (is_settled_ && loaded.mapping.schema == loaded.table->schema()) ||
        !UpdateProperties(context, loaded.table, definition, loaded.mapping.schema))
      return loaded;
  }
}

void Follower::BeginCopy(ClientContext& context) {
  const auto plan = [&](const Loaded& loaded, const std::set<ColumnId>& as_text) {
    return Mapping::ForCopy(*loaded.table, loaded.stored, source_, loaded.shape, as_text);
  };
  Loaded loaded = Prepare(context, [&](const Loaded& table) { return plan(table, as_text_); });
  copy_started_ms_ = NowMillis();
  if (!entry_.copy_id.empty()) {
    copy_ = TableCopy::Resume(context, loaded.table, source_, entry_,
                              std::bind_front(plan, std::cref(loaded)));
    if (copy_) return;
    CopyFiles(duck::StoreOf(context), *loaded.table, entry_.copy_id).Remove();
  }
  if (!source_.omitted.empty() && !entry_.version_id) {
    shared_.host.warn(Format("{} lacks the columns that the source's log does not carry: {}",
                             FullName(), Join(source_.omitted, ", ")));
  }
  if (source_.warning && !entry_.version_id) shared_.host.warn(*source_.warning);
  copy_ = std::make_shared<TableCopy>(context, loaded.table, source_, std::move(loaded.mapping),
                                      copy_start_);
}

TableState Follower::NextState(const Loaded& loaded, const Mapping& mapping) const {
  TableState state = loaded.state.value_or(TableState());
  if (state.replica_id != shared_.replica_id || state.epoch != shared_.epoch) ++state.history_epoch;
  if (state.source_id != source_.id) state.last_column_id = 0;
  state.replica_id = shared_.replica_id;
  state.epoch = shared_.epoch;
  state.source_id = source_.id;
  state.source_name = source_.FullName();
  state.field_ids.clear();
  for (size_t i = 0; i < mapping.columns.size(); ++i)
    state.field_ids[mapping.columns[i].source.id] = mapping.FieldOf(i).id;
  state.last_column_id = std::max(state.last_column_id, source_.last_column_id);
  for (const connector::Column& column : source_.columns)
    state.last_column_id = std::max(state.last_column_id, column.id);
  state.key = mapping.KeyIds();
  state.excluded = loaded.shape.excluded;
  return state;
}

void Follower::SetVersion(const table::Table& table, const table::Version& version) {
  entry_ = {.status = Entry::kCurrent,
            .source_id = entry_.source_id,
            .source_name = entry_.source_name,
            .uuid = table.uuid(),
            .version_id = version.id,
            .version_number = table::Label(version),
            .position = state_.value().position};
}

void Follower::Commit(TableWrite& write, TableState state) {
  state.SaveTo(write.state);
  const table::Version version = write.Commit(catalog::kReplicaOperation);
  state_ = std::move(state);
  SetVersion(write.base(), version);
  if (const int64_t count = *write.mapping.zero_dates; count > 0) {
    shared_.host.warn(
        Format("{} has NULL in place of {} read from the source. To keep such dates, give their "
               "column the type STRING.",
               FullName(), Count(count, "zero date")));
  }
  counts_ += write.counts;
  has_committed_ = true;
}

void Follower::FinishCopy(ClientContext& context, Position end) {
  Loaded loaded = Load(context);
  if (!loaded.table || !copy_->IsFor(*loaded.table))
    Fail(sqlstate::kMustCopy, "The lake's table was altered or dropped during the copy");
  loaded.shape = Shape::Of(source_, shared_.definition.RulesFor(shared_.default_schema, source_),
                           loaded.state ? &*loaded.state : nullptr);
  TableState state = NextState(loaded, copy_->mapping());
  state.copy_id = copy_->id();
  state.details = details_ = source_.details;
  state.position = end;
  TableWrite write(context, loaded.table, loaded.stored, copy_->mapping());
  copy_->Apply(write, shared_.database, state.history_epoch);
  copy_->HandOverFiles();
  Commit(write, std::move(state));
  DropCopy();
  as_text_.clear();
  restarts_ = stops_ = 0;
  is_settled_ = true;
}

void Follower::Apply(ClientContext& context, const Batch& batch) {
  const Loaded loaded = Prepare(context, [&](const Loaded& table) {
    return Mapping::InPlace(*table.table, table.stored, source_, table.shape);
  });
  const TableState& before = loaded.state.value();
  TableState state = NextState(loaded, loaded.mapping);
  state.details = details_;
  TableWrite write(context, loaded.table, loaded.stored, loaded.mapping);
  FillDefaults(write);
  ChangeReader changes(shared_.database, details_, source_.parts, loaded.mapping,
                       batch.Of(source_.parts), [&](const connector::Transaction& transaction) {
                         return transaction.position < before.position;
                       });
  ApplyChanges(write, changes, state.history_epoch);
  if (write.has_effect() || state != before) {
    state.position = std::max(before.position, batch.end);
    Commit(write, std::move(state));
  }
  is_settled_ = true;
}

void Follower::Advance(ClientContext& context, const Batch& batch) {
  const auto retry = [&](const std::function<void()>& body) {
    engine::RetryOnConflict(context, limits::kCommitAttempts, shared_.host.is_stopped, body);
  };
  Guard([&] {
    if (!is_copying()) {
      retry([&] { Apply(context, batch); });
      failures_ = 0;
      return;
    }
    if (!copy_) retry([&] { BeginCopy(context); });
    copy_->Add(context, shared_.database, batch.Of(source_.parts));
    if (copy_->is_read() && batch.end >= copy_->awaited_position(batch.end))
      retry([&] { FinishCopy(context, batch.end); });
  });
}

std::optional<Position> Follower::StepCopy(SourceView& view, CopyWorkers& workers) {
  if (!is_copying() || !source_.is_logged) return std::nullopt;
  if (!copy_) return shared_.applied;
  Guard([&] {
    try {
      copy_->Step({.source = view,
                   .workers = workers,
                   .chunk_bytes = shared_.options.chunk_bytes,
                   .applied = shared_.applied});
    } catch (const Misfit& misfit) {
      // Once a column has had its values as decimals, its type changes only if the user says so.
      if (!copy_->mapping().MayBecomeText(misfit.column_id) ||
          !as_text_.insert(misfit.column_id).second)
        throw;
      DropCopy();
    }
  });
  return copy_ ? copy_->awaited_position(shared_.applied) : shared_.applied;
}

Follower::Entry Follower::entry() const {
  Entry entry = entry_;
  if (copy_) copy_->Describe(entry);
  return entry;
}

void Follower::Report(Round& round) {
  constexpr int64_t kPatienceMs = 1'000;
  round.counts += std::exchange(counts_, {});
  if (std::exchange(has_committed_, false)) round.committed.push_back(name_);
  if (std::optional<Error> error = std::exchange(error_, {})) round.errors.push_back(*error);
  std::optional<std::string> writer = copy_ ? copy_->awaited_writer() : std::nullopt;
  if (is_copying() && !source_.is_logged) writer = "lock on that table";
  if (writer && NowMillis() - copy_started_ms_ >= kPatienceMs &&
      std::exchange(told_writer_, *writer) != *writer)
    shared_.host.warn(
        Format("The copy of {} is waiting for the source's {} to end", FullName(), *writer));
  const Entry now = entry();
  round.has_stopped_tables |= now.status == Entry::kStopped;
  round.state.tables.push_back({.table = FullName(),
                                .state = std::string(now.StatusName()),
                                .copied_percent = now.copied_percent,
                                .note = now.note});
}

}  // namespace tarn::replica
