#include "pipeline/run/runner.h"

#include "base/text.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/parallel.h"
#include "engine/session/tables.h"
#include "engine/tasks/tasks.h"
#include "pipeline/run/dataset_runner.h"
#include "pipeline/run/poller.h"
#include "pipeline/run/refresh.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

// A small batch spends most of its time waiting for storage, so there are more workers than cores.
size_t CountWorkers(ClientContext& context) {
  constexpr size_t kWorkersPerThread = 4;
  constexpr size_t kMaxWorkers = 32;
  const size_t threads = duck::ThreadCount(context);
  return threads == 1 ? 1 : std::min(kWorkersPerThread * threads, kMaxWorkers);
}

// Makes the tasks of several flows reach a cluster one call at a time, as they would from a
// session.
std::optional<Workers> OneCallAtATime(std::optional<Workers> workers) {
  if (!workers) return workers;
  workers->run = [run = workers->run, mutex = std::make_shared<std::mutex>()](const auto& tasks) {
    const std::scoped_lock lock(*mutex);
    return run(tasks);
  };
  return workers;
}

std::optional<Error> ErrorOf(const std::function<void()>& body) try {
  body();
  return std::nullopt;
} catch (const std::exception& exception) {
  return duck::Translate(exception);
}

// What each flow has done in the whole run, by its table and its name.
using Totals = std::map<std::pair<std::string, std::string>, FlowReport>;

// Runs one plan. The thread that calls it only coordinates: it hands the Scheduler's tasks to
// workers, and logs and reports what they did.
class Coordinator {
 public:
  // Checks the options against the plan, and creates the plan's namespaces.
  Coordinator(const Host& host, std::shared_ptr<const Plan> plan, RunOptions options,
              Control& control, Totals& totals)
      : plan_(std::move(plan)),
        options_(std::move(options)),
        control_(control),
        totals_(totals),
        session_(Connect(host)),
        slots_(ListFlows(plan_->graph)),
        replica_refreshes_(TakeReplicaRefreshes(context(), plan_->graph, options_)),
        chosen_(Choose()),
        scheduler_(slots_, chosen_),
        log_(engine::TablesOf(context()).registry().warehouse()),
        budget_(dd::BufferManager::GetBufferManager(context()).GetMaxMemory()),
        sources_(context(),
                 options_.continuous ? std::bind_front(&Coordinator::PostWake, this)
                                     : std::function<void(FlowId)>(),
                 [&control] { return control.stops.load(); }),
        outcomes_(slots_.size(), FlowReport::Outcome::kUpToDate),
        pool_(CountWorkers(context()), [this, &host] { return Connect(host); }),
        poller_(sources_.subscriptions(), pool_, options_.poll_ms) {
    plan_->CreateNamespaces(context());
    const RunServices services{.options = options_,
                               .stops = control.stops,
                               .board = control.board,
                               .sources = sources_,
                               .budget = budget_,
                               .log = log_,
                               .readers = readers_,
                               .connect = [this, &host] { return Connect(host); },
                               .warn = std::bind_front(&Coordinator::PostWarning, this)};
    std::vector<std::vector<FlowId>> flows(plan_->graph.size());
    for (FlowId id = 0; id < slots_.size(); ++id) {
      flows[slots_[id].position].push_back(id);
      if (IsChosen(id)) sources_.Subscribe(context(), id, slots_[id]);
    }
    for (const std::vector<FlowId>& ids : flows) datasets_.emplace_back(services, slots_, ids);
    for (const auto& [position, table] : replica_refreshes_)
      datasets_[position].replicator()->Refresh(table);
    sql::BeginStatement(context());  // Lets go of the tables that were loaded.
  }

  // Runs until the work is done, or the run is to stop or to reload. Can be called again.
  void Run() {
    // A signal handler cannot wake a thread, so no wait is longer than this.
    constexpr int64_t kLongestWaitMs = 50;
    if (!std::exchange(is_shown_, true)) control_.board.Show(plan_->graph, slots_, chosen_.chosen);
    for (bool has_news = true; !control_.stops && !(options_.continuous && control_.reloads);) {
      const int64_t now_ms = NowMillis();
      if (has_news || now_ms >= NextDue()) {
        StartTasks(now_ms);
        ShowStates();
      }
      if (pool_.is_idle() && !options_.continuous) break;
      has_news = pool_.Receive(std::clamp<int64_t>(NextDue() - now_ms, 0, kLongestWaitMs));
      Publish();
    }
  }

  // Waits for the running tasks, and saves what they did.
  void Drain() {
    while (!pool_.is_idle()) {
      pool_.Receive(kMillisPerMinute);
      Publish();
    }
    SaveProgress();
    ShowStates();
  }

  std::vector<FlowReport> Reports() const {
    const std::vector<Scheduler::Phase> phases = scheduler_.States();
    std::vector<FlowReport> reports;
    for (FlowId id = 0; id < slots_.size(); ++id) {
      if (!IsChosen(id)) continue;
      FlowReport& report = reports.emplace_back(TotalOf(id));
      if (phases[id] == Scheduler::kParked) {
        report.outcome = FlowReport::Outcome::kFailed;
      } else if (lasting_errors_.contains(id)) {
        report.outcome = FlowReport::Outcome::kFailed;
        report.error = lasting_errors_.at(id);
      } else if (phases[id] != Scheduler::kIdle && !options_.continuous) {
        report.outcome = FlowReport::Outcome::kSkipped;
      }
    }
    return reports;
  }

  // The options for a run that takes over from this one.
  RunOptions OptionsLeft() const {
    RunOptions options = options_;
    options.full_refresh.clear();
    for (const size_t position : chosen_.refreshed) {
      const std::string& name = plan_->graph[position].full_name;
      if (scheduler_.NeedsRefresh(position)) options.full_refresh.push_back(name);
      if (!options.refresh.empty()) options.refresh.push_back(name);
    }
    return options;
  }

 private:
  ClientContext& context() const { return *session_.context; }
  bool IsChosen(FlowId id) const { return chosen_.chosen.contains(slots_[id].position); }

  dd::Connection Connect(const Host& host) const {
    dd::Connection session = host.connect();
    plan_->Configure(*session.context);
    engine::WorkersOf(*session.context) = options_.workers;
    return session;
  }

  Scheduler::Options Choose() const {
    const Graph& graph = plan_->graph;
    Scheduler::Options options{.is_continuous = options_.continuous,
                               .first_wait_ms = 2 * std::min<int64_t>(options_.poll_ms, 1'000),
                               .chosen = FindDatasets(context(), graph, options_.refresh),
                               .refreshed = FindDatasets(context(), graph, options_.full_refresh)};
    CheckMayRefresh(context(), graph, options.refreshed, options_.force);
    for (size_t i = 0; i < graph.size(); ++i) {
      if (options_.refresh.empty() || options.refreshed.contains(i)) options.chosen.insert(i);
    }
    return options;
  }

  FlowReport& TotalOf(FlowId id) const {
    const FlowReport first{.flow = slots_[id].name(),
                           .table = slots_[id].dataset->full_name,
                           .outcome = FlowReport::Outcome::kSkipped};
    return totals_.try_emplace({first.table, first.flow}, first).first->second;
  }

  void PostWake(FlowId id) {
    pool_.Post([this, id] {
      scheduler_.Wake(id);
      control_.board.MarkBehind(id, NowMillis());
    });
  }

  void PostWarning(FlowId id, const std::string& warning) {
    pool_.Post([this, id, warning] {
      LoggedRun run = NewRun(slots_[id], NowMillis());
      run.report.warnings = {warning};
      AddWarnings(TotalOf(id), run.report);
      unpublished_.push_back({.flow = id, .run = std::move(run), .is_logged = false});
    });
  }

  // When the clock next calls for something.
  int64_t NextDue() const {
    if (!options_.continuous || !pool_.has_room()) return INT64_MAX;
    int64_t due_ms = poller_.due_ms();
    for (FlowId id = 0; id < slots_.size(); ++id)
      due_ms = std::min(due_ms, scheduler_.DueAt(id).value_or(due_ms));
    return due_ms;
  }

  // Polls and other tasks take turns, so that neither starves. The first polls come before any
  // batch, since they would otherwise wake each flow for what it has already seen.
  void StartTasks(int64_t now_ms) {
    const auto poll = [&] { return options_.continuous && poller_.StartNext(now_ms); };
    const auto work = [&] {
      return (!options_.continuous || poller_.has_polled_all()) && StartTask(now_ms);
    };
    while (pool_.has_room() && ((polls_next_ = !polls_next_) ? poll() || work() : work() || poll()))
      continue;
  }

  bool StartTask(int64_t now_ms) {
    const std::optional<DatasetTask> task = scheduler_.Next(now_ms);
    if (!task) return false;
    const size_t position = slots_[task->flow].position;
    if (!task->is_maintenance()) {
      running_since_ms_[task->flow] = now_ms;
      control_.board.BeginBatch(task->flow);
    }
    const std::optional<int64_t> read_since_ms =
        task->kind == DatasetTask::kExpire ? ReadSince(position) : std::nullopt;
    pool_.Start([this, task = *task, position,
                 read_since_ms](ClientContext& worker) -> WorkerPool::Message {
      return [this, task, result = datasets_[position].Run(worker, task, read_since_ms)] {
        Finish(task, result);
      };
    });
    return true;
  }

  // When the oldest running task that reads the dataset began.
  std::optional<int64_t> ReadSince(size_t position) const {
    std::optional<int64_t> oldest_ms;
    for (const auto& [id, since_ms] : running_since_ms_) {
      const auto reads_it = [&](const Flow& flow) { return flow.upstream.contains(position); };
      if (std::ranges::any_of(slots_[id].dataset->flows, reads_it))
        oldest_ms = std::min(oldest_ms.value_or(since_ms), since_ms);
    }
    return oldest_ms;
  }

  void Finish(const DatasetTask& task, const TaskResult& result) {
    const int64_t now_ms = NowMillis();
    scheduler_.Finish(task, result.end, now_ms);
    if (!task.is_maintenance()) {
      running_since_ms_.erase(task.flow);
      control_.board.EndBatch(task.flow, result.end.has_more || result.end.has_failed);
    }
    if (result.end.has_committed) {
      for (const FlowId reader : scheduler_.ReadersOf(task.flow))
        control_.board.MarkBehind(reader, now_ms);
    }
    if (!task.is_maintenance()) lasting_errors_.erase(task.flow);
    if (result.lasting_error) lasting_errors_.emplace(task.flow, *result.lasting_error);
    for (const LoggedRun& run : result.table_errors) {
      control_.board.Add(task.flow, run.report);
      unpublished_.push_back({.flow = task.flow, .run = run});
    }
    has_unsaved_ = true;
    std::ranges::copy(result.reached, std::back_inserter(reached_));
    for (TaskResult::Entry entry : result.entries) {
      FlowReport& report = entry.run.report;
      FlowReport& total = TotalOf(entry.flow);
      // A single run gives a waiting flow's warnings at its end.
      const auto is_new = [&](const std::string& warning) {
        return std::ranges::count(total.warnings, warning) == 0;
      };
      const bool has_news =
          entry.is_logged || task.is_maintenance() ||
          (std::ranges::any_of(report.warnings, is_new) &&
           (options_.continuous || report.outcome != FlowReport::Outcome::kWaiting));
      control_.board.Add(entry.flow, report);
      if (task.is_maintenance()) {
        const FlowReport::Outcome outcome = total.outcome;
        AddTo(total, report);
        total.outcome = outcome;
      } else if (total.error = report.error; !report.error) {
        outcomes_[entry.flow] = report.outcome;
        if (report.outcome == FlowReport::Outcome::kDone || !result.end.has_more)
          AddTo(total, report);
      } else if (const std::optional<int64_t> due_ms = scheduler_.DueAt(entry.flow)) {
        report.warnings.push_back(Format(
            "The flow is parked. It will be tried again in {:.1f} s, or when its input changes.",
            static_cast<double>(*due_ms - now_ms) / 1000));
      }
      if (has_news) unpublished_.push_back(std::move(entry));
    }
  }

  // Logs and reports the batches that have ended. No flow depends on the run log, so an error there
  // is only a warning.
  void Publish() {
    std::vector<TaskResult::Entry> entries = std::exchange(unpublished_, {});
    std::vector<LoggedRun> runs;
    for (const TaskResult::Entry& entry : entries) {
      if (entry.is_logged) runs.push_back(entry.run);
    }
    try {
      if (!runs.empty()) log_.Add(runs);
    } catch (const Error& error) {
      for (TaskResult::Entry& entry : entries) {
        if (entry.is_logged)
          entry.run.report.warnings.push_back(
              Format("The batch could not be logged. {}", error.message()));
      }
    }
    for (const TaskResult::Entry& entry : entries) {
      if (options_.on_batch) options_.on_batch(entry.run.report);
    }
    // Saving waits for a pause, so that one write covers many flows.
    constexpr int64_t kSaveIntervalMs = 1'000;
    if (has_unsaved_ && (scheduler_.is_idle() || NowMillis() - saved_at_ms_ >= kSaveIntervalMs))
      SaveProgress();
  }

  // Input is acknowledged only once the progress that covers it is durable.
  void SaveProgress() try {
    has_unsaved_ = false;
    saved_at_ms_ = NowMillis();
    sources_.progress().Save();
    Subscriptions& subscriptions = sources_.subscriptions();
    for (const auto& [id, source, position] : std::exchange(reached_, {}))
      subscriptions.Consume(id, *source, position);
    subscriptions.Acknowledge();
  } catch (const Error& error) {
    reached_.clear();
    const FlowReport report{
        .flow = slots_[0].name(),
        .table = slots_[0].dataset->full_name,
        .warnings = {
            Format("The input that gave no rows could not be recorded, and may be read again. {}",
                   error.message())}};
    if (options_.on_batch) options_.on_batch(report);
  }

  void ShowStates() {
    using Phase = FlowState::Phase;
    constexpr std::array kPhases = {Phase::kUpToDate, Phase::kBehind, Phase::kRunning,
                                    Phase::kFailed, Phase::kBlocked};
    const std::vector<Scheduler::Phase> phases = scheduler_.States();
    for (FlowId id = 0; id < slots_.size(); ++id) {
      Phase phase = kPhases.at(phases[id]);
      if (phase == Phase::kUpToDate && outcomes_[id] == FlowReport::Outcome::kWaiting)
        phase = Phase::kWaiting;
      if (phase != Phase::kFailed && slots_[id].flow == nullptr) phase = Phase::kNoFlow;
      control_.board.SetState(id, phase,
                              phase == Phase::kFailed ? scheduler_.DueAt(id) : std::nullopt);
    }
  }

  const std::shared_ptr<const Plan> plan_;
  RunOptions options_;
  Control& control_;
  Totals& totals_;
  const dd::Connection session_;
  const std::vector<FlowSlot> slots_;
  const std::vector<ReplicaRefresh> replica_refreshes_;
  const Scheduler::Options chosen_;
  Scheduler scheduler_;

  RunLog log_;
  Readers readers_;
  MemoryBudget budget_;
  Sources sources_;
  std::deque<DatasetRunner> datasets_;

  std::vector<FlowReport::Outcome> outcomes_;  // How each flow's last successful attempt ended.
  std::map<FlowId, Error> lasting_errors_;
  std::map<FlowId, int64_t> running_since_ms_;
  std::vector<TaskResult::Entry> unpublished_;
  decltype(TaskResult::reached) reached_;
  int64_t saved_at_ms_ = NowMillis();
  bool has_unsaved_ = false;
  bool polls_next_ = false;
  bool is_shown_ = false;

  // The pool comes after all that its jobs use, so that it is destroyed first.
  WorkerPool pool_;
  Poller poller_;
};

}  // namespace

std::vector<FlowReport> Run(const Host& host, std::shared_ptr<const Plan>& plan,
                            const RunOptions& given, Control& control) {
  if (given.poll_ms < 1)
    Fail(sqlstate::kBadParameter, "The time between polls must be at least 1 ms");
  RunOptions options = given;
  options.workers = OneCallAtATime(given.workers);
  Totals totals;
  auto coordinator = std::make_unique<Coordinator>(host, plan, options, control, totals);
  for (coordinator->Run(); options.continuous && !control.stops; coordinator->Run()) {
    control.reloads = false;
    std::shared_ptr<const Plan> next;
    std::optional<Error> error = ErrorOf([&] { next = host.load(); });
    if (!error) {
      coordinator->Drain();
      error = ErrorOf([&] {
        coordinator =
            std::make_unique<Coordinator>(host, next, coordinator->OptionsLeft(), control, totals);
        plan = next;
      });
    }
    if (options.on_reload) options.on_reload(error);
  }
  coordinator->Drain();
  control.stops = false;
  return coordinator->Reports();
}

}  // namespace tarn::pipeline
